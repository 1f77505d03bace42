"""Measurements and tables in text files, as instruments and people write them."""
