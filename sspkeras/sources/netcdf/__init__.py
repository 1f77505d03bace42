"""What all NetCDF readers share: opening, variables and times."""
