# @package _global_
defaults:
  - override /variant: chebnet
  - override /task: pubmed
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.744
  runs: 100
  rounding: 0.0005
  source: Kipf & Welling 2017, Table 3
  seeds: 20
  minutes: 1
  departures:
    - The figure is that of the better of the orders 2 and 3, as it is usually quoted.

variant:
  order: 3
  lambda_max: 1.9855
  bias: false
task:
  normalize_rows: true
model:
  hidden: 16
  layers: 2
  embed: false
  input_dropout: 0.5
  dropout: 0.5
  norm: none
  residual: false
  head: false
train:
  epochs: 200
  patience: null
  loss_window: 10
  select: last
  lr: 0.01
  weight_decay: 0.0005
  decay_only: encoder.layers.0.
