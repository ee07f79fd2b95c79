# @package _global_
defaults:
  - override /variant: gin
  - override /task: proteins
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.733
  std: 0.04
  runs: 10
  rounding: 0.0005
  source: Errica et al. 2020
  seeds: 10
  minutes: 13
  departures:
    - One point of the paper's grid of 128, which it searches in each fold.
    - One training for each fold, not the mean of three.
    - Our own folds, of which the next is the validation part.
    - The first depth is the one-hot input itself, not an MLP of it.

variant:
  learn_eps: false
task:
  batch_size: 128
  edge_features: false
model:
  hidden: 32
  layers: 4
  embed_categories: false
  dropout: 0.0
  norm: batch
  final_activation: true
  residual: false
  jumping_knowledge: scores
  readout: sum
  head_dropout: 0.5
train:
  epochs: 1000
  patience: 500
  lr: 0.01
  schedule: step
  cut_after: 50
  cut_factor: 0.5
