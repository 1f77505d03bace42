"""From a model file, surface fields and casts to an estimate."""
