# A SIMULATED ocean in the paper's box. It needs no download, and says nothing of real accuracy.
name: demo (simulated ocean)
simulate: true
box: [5.5, 45.5, 150.5, 170.5]
years: [2017, 2020]
training:
  epochs: 3
  validation_from: 2020-01-01
