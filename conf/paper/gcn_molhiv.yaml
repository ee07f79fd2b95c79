# @package _global_
defaults:
  - override /variant: gcn
  - override /task: molhiv
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.7606
  std: 0.0097
  runs: 10
  rounding: 0.00005
  source: OGB's leaderboard, Hu et al. 2020
  seeds: 10
  minutes: 850
  departures:
    - A last training graph that would be alone joins the batch before it, and is not skipped.
    - The layers' linear maps start from Glorot's bounds and a zero bias.

task:
  batch_size: 32
  scale_targets: false
model:
  hidden: 300
  layers: 5
  dropout: 0.5
  norm: batch
  final_activation: false
  residual: false
  virtual_node: false
  readout: mean
train:
  epochs: 100
  lr: 0.001
