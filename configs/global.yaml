# The built-in model. docs/model-card.md says what it saw, and where to trust it.
name: global
profiles: [train.nc, test.nc, pacific.nc, indian-history.nc]
sst: sst-monthly.nc
sea_level: sea-level-monthly.nc
training:
  hold_out: float
  validation_share: 0.06
