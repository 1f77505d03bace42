"""The vehicle's state folder: packets, models and the time."""
