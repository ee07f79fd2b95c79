# @package _global_
defaults:
  - override /variant: gcn
  - override /task: peptides_func
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.686
  std: 0.005
  runs: 4
  rounding: 0.00005
  source: Tönshoff et al. 2023
  seeds: 4
  minutes: 1200
  departures:
    - The random-walk encoding is added to the atoms' embedding, not normalised and joined to it.

task:
  batch_size: 200
  edge_features: false
  random_walk: 20
model:
  hidden: 235
  layers: 6
  dropout: 0.1
  norm: batch
  activation: gelu
  final_activation: true
  residual: true
  readout: mean
  head_layers: 3
  head_dropout: 0.1
train:
  epochs: 250
  optimizer: adamw
  lr: 0.001
  schedule: cosine
  warmup: 5
  clip: 1.0
