"""Sound speed profiles from satellite SST: the shore library."""
