# A global model from every Argo float, with daily SST and sea level. docs/scale.md says what it
# takes: some 200 GB of disk, 16 GB of memory, and hours.
#
#   sspkeras fetch argo --data DIR
#   sspkeras train argo --data DIR --out run
name: argo
box: [-90, 90, -180, 180]
years: [2004, 2100]  # up to yesterday
profiles: argo
sst: sst
sea_level: sea-level  # NOAA's covers recent years; DUACS files in this folder reach back to 1993
training:
  epochs: 10
  teachers: 0
  batch_size: 512
  hold_out: float
  validation_share: 0.03
