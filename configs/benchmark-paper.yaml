# The paper's network on the benchmark's real profiles, at a 40 m step. It reads no sea level.
name: benchmark (the paper's network)
years: [2005, 2014]
profiles: train.nc
sst: sst-monthly.nc
depth: {step: 40}
network: {architecture: paper}
training:
  epochs: 25
  patience: 25
  hold_out: float
  validation_share: 0.06
