# @package _global_
# Chosen by `scripts/defaults molhiv`.
model:
  dropout: 0.2
  hidden: 48
  layers: 4
  residual: true
task:
  batch_size: 128
  random_walk: 20
train:
  average: 4
  epochs: 20
  lr: 0.003
  schedule: cosine
  warmup: 2
variant:
  norm: mean
