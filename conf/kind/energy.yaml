# @package _global_
task:
  _target_: gnngrid.tasks.EnergyPrediction
  batch_size: 32
  cutoff: 5.0  # Å; atoms that are closer are joined by an edge
  energy_weight: 0.1  # of the energy's error beside that of the forces, where there are forces
model:
  layers: 3
  activation: silu
  residual: true
  readout: sum
train:
  lr: 0.002
  schedule: cosine
  warmup: 1
  clip: 10.0
search:
  train.lr: tag(log, interval(0.0003, 0.005))
  model.dropout: null
