# @package _global_
defaults:
  - override /variant: appnp
  - override /task: citeseer
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.715
  rounding: 0.0005
  source: DGL's example of Gasteiger et al. 2019
  seeds: 20
  minutes: 1
  departures:
    - The paper's own figures are for other splits. DGL gives no number of runs, so its figure counts as one.

variant:
  weight_dropout: 0.5
task:
  normalize_rows: true
model:
  hidden: 64
  layers: 1
  embed: true
  activate_embedding: true
  input_dropout: 0.5
  dropout: 0.5
  norm: none
  residual: false
  head: false
train:
  epochs: 200
  patience: null
  select: last
  lr: 0.01
  weight_decay: 0.0005
