# @package _global_
defaults:
  - override /variant: pna
  - override /task: molhiv
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.7905
  std: 0.0132
  runs: 10
  rounding: 0.00005
  source: OGB's leaderboard, Corso et al. 2020
  seeds: 10
  minutes: 1200
  departures:
    - Dropout comes before the residual, and the head's layers do not narrow.
    - Training goes on when the rate falls under 0.0001.
    - The mean log-degree is a constant, and is not computed from the training graphs.

variant:
  simple: true
task:
  batch_size: 128
  edge_features: false
model:
  hidden: 80
  layers: 4
  dropout: 0.3
  norm: batch
  final_activation: true
  residual: true
  readout: mean
  head_layers: 3
train:
  epochs: 200
  lr: 0.01
  schedule: plateau
  cut_after: 20
  weight_decay: 3.0e-6
