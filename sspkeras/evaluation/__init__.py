"""Scoring a model against its rivals, and the report."""
