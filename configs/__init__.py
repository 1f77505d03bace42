"""The built-in configs."""
