"""The methods that a network must beat."""
