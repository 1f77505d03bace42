# The paper's experiment. docs/paper.md says where to get the files, and which readings were taken.
# On 1,976 levels the network has about 1,000 M parameters and needs a large GPU. On a smaller
# machine, `sspkeras train` names a depth step that fits.
name: SA-MDF-CNN
box: [5.5, 45.5, 150.5, 170.5]
years: [2015-07-01, 2020]
profiles: GDCSM_Argo
sst: oisst
depth: {max: 1975, step: 1}
network: {architecture: paper}
training:
  epochs: 100
  patience: 100  # never stops early
  batch_size: 16
  learning_rate: 1.0e-3  # times 0.1 every 20 epochs
  validation_from: 2020-01-01
report:
  compare_without_attention: true
  locations: [
    [7.5, 156.5], [7.5, 151.5], [6.5, 157.5], [8.5, 163.5], [11.5, 165.5],
    [24.5, 162.5], [26.5, 163.5], [27.5, 153.5], [7.5, 160.5],
  ]
