# @package _global_
defaults:
  - override /variant: gcn
  - override /task: molbace
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.7915
  std: 0.0144
  runs: 10
  rounding: 0.00005
  source: Hu et al. 2020, appendix
  seeds: 10
  minutes: 39
  departures:
    - A last training graph that would be alone joins the batch before it, and is not skipped.
    - The layers' linear maps start from Glorot's bounds and a zero bias.
    - The paper chose a dropout rate of 0 or 0.5 for each set; this is its code's default.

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
