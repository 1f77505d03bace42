"""Downloading from the providers."""
