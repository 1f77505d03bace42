# The built-in model. docs/model-card.md says what it saw, and where to trust it.
name: global
profiles:
  - ocean/train.nc
  - ocean/test.nc
  - ocean/pacific.nc
  - ocean/indian-history.nc
  - world/history-open.nc
  - world/history-coast.nc
spots: world/history-spots.nc
sst: ocean/sst-monthly.nc
sea_level: ocean/sea-level-monthly.nc
upper_temperature: {files: world/upper-300m-monthly.nc, variable: t300, depth: 300, last_year: 2017}
training:
  epochs: 16
  hold_out: float
  validation_share: 0.06
