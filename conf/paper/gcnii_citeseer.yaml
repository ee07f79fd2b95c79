# @package _global_
defaults:
  - override /variant: gcnii
  - override /task: citeseer
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.734
  runs: 100
  rounding: 0.0005
  source: Chen et al. 2020
  seeds: 10
  minutes: 100
  departures:
    - The input layer starts from Glorot's bounds and a zero bias.
    - The number of published runs is unconfirmed.

variant:
  lam: 0.6
task:
  normalize_rows: true
model:
  hidden: 256
  layers: 32
  embed: true
  activate_embedding: true
  input_dropout: 0.7
  dropout: 0.7
  norm: none
  residual: false
  head: true
train:
  epochs: 1500
  patience: 100
  watch: loss
  select: least_loss
  lr: 0.01
  weight_decay: 0.01
  decay_only: encoder.layers.
  other_decay: 0.0005
