"""Measured and gridded profiles."""
