# @package _global_
# Chosen by `scripts/defaults molecules`.
model:
  dropout: 0.1
  hidden: 64
  jumping_knowledge: none
  layers: 3
  readout: mean
  residual: true
task:
  batch_size: 32
train:
  epochs: 60
  eval_every: 5
  least_valid: 500
  lr: 0.003
  schedule: cosine
  warmup: 2
