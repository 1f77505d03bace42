# The paper's protocol on a SIMULATED ocean in GDCSM_Argo's layout, at a 40 m step for a few epochs.
# It needs no download. It shows that the experiment runs, and says nothing of real accuracy.
name: SA-MDF-CNN (simulated ocean)
simulate: true
box: [5.5, 45.5, 150.5, 170.5]
years: [2015-07-01, 2020]
depth: {max: 1975, step: 40}
network: {architecture: paper}
training:
  epochs: 3
  batch_size: 16
  learning_rate: 1.0e-3
  validation_from: 2020-01-01
report:
  compare_without_attention: true
  locations: [
    [7.5, 156.5], [7.5, 151.5], [6.5, 157.5], [8.5, 163.5], [11.5, 165.5],
    [24.5, 162.5], [26.5, 163.5], [27.5, 153.5], [7.5, 160.5],
  ]
