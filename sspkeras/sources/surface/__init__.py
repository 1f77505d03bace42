"""SST and sea level."""
