"""Casts in text files."""

ENDINGS = (".csv", ".tsv", ".cnv", ".asvp", ".svp", ".vel")
