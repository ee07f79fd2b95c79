# @package _global_
defaults:
  - override /variant: gat
  - override /task: pubmed
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.79
  std: 0.003
  runs: 100
  rounding: 0.0005
  source: Veličković et al. 2018, Table 2
  seeds: 20
  minutes: 3
  departures:
    - The two terms of a score have no bias.
    - Glorot's bounds are those of all heads together.
    - The number of published runs is unconfirmed.
    - The tested epoch is chosen by the loss alone, as the first author describes for this set; the released code is Cora's.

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
    heads: 8
    concat: false
train:
  epochs: 100000
  patience: 100
  watch: score_and_loss
  select: least_loss
  lr: 0.01
  weight_decay: 0.001
