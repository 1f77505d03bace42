# Real Argo profiles with monthly OISST and sea level. docs/accuracy.md describes the files.
name: benchmark
years: [2005, 2014]
profiles: train.nc
sst: sst-monthly.nc
sea_level: sea-level-monthly.nc
training:
  hold_out: float
  validation_share: 0.06
