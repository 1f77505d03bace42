"""Profiles matched to fields: splits, folds and a simulated ocean."""
