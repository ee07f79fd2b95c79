# @package _global_
defaults:
  - override /variant: gin
  - override /task: molesol
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 1.173
  std: 0.057
  runs: 10
  rounding: 0.0005
  source: Hu et al. 2020, appendix
  seeds: 10
  minutes: 36
  departures:
    - A last training graph that would be alone joins the batch before it, and is not skipped.
    - The paper chose a dropout rate of 0 or 0.5 for each set; this is its code's default.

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
  virtual_node: false
  readout: mean
train:
  epochs: 100
  lr: 0.001
