# @package _global_
defaults:
  - override /variant: sgc
  - override /task: cora
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.81
  rounding: 0.0005
  source: Wu et al. 2019
  seeds: 10
  minutes: 1
  departures:
    - The linear map starts from Glorot's bounds and a zero bias.

task:
  normalize_rows: true
model:
  layers: 1
  embed: false
  input_dropout: 0.0
  head: false
train:
  epochs: 100
  patience: null
  select: last
  lr: 0.2
  weight_decay: 1.3e-5
