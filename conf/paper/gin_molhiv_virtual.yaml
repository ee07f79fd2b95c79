# @package _global_
defaults:
  - override /variant: gin
  - override /task: molhiv
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.7707
  std: 0.0149
  runs: 10
  rounding: 0.00005
  source: OGB's leaderboard, Hu et al. 2020
  seeds: 10
  minutes: 2800
  departures:
    - A last training graph that would be alone joins the batch before it, and is not skipped.

variant:
  learn_eps: true
  expansion: 2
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
  virtual_node: true
  readout: mean
train:
  epochs: 100
  lr: 0.001
