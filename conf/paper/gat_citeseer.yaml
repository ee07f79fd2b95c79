# @package _global_
defaults:
  - override /variant: gat
  - override /task: citeseer
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.725
  std: 0.007
  runs: 100
  rounding: 0.0005
  source: Veličković et al. 2018, Table 2
  seeds: 20
  minutes: 3
  departures:
    - Citeseer's own self-loops are left out.
    - The two terms of a score have no bias.
    - Glorot's bounds are those of all heads together.
    - The number of published runs is unconfirmed.
    - It stops as the released code does. The first author describes watching the accuracy alone for this set.

variant:
  heads: 8
  attention_dropout: 0.6
  input_dropout: 0.6
  value_dropout: 0.6
task:
  normalize_rows: true
model:
  hidden: 64
  layers: 2
  embed: false
  input_dropout: 0.0
  dropout: 0.0
  norm: none
  activation: elu
  residual: false
  head: false
  last_layer:
    heads: 1
train:
  epochs: 100000
  patience: 100
  watch: score_and_loss
  lr: 0.005
  weight_decay: 0.0005
