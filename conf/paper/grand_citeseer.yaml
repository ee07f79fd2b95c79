# @package _global_
defaults:
  - override /variant: grand
  - override /task: citeseer
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.754
  std: 0.004
  runs: 100
  rounding: 0.0005
  source: Feng et al. 2020
  seeds: 10
  minutes: 2
  departures:
    - The weights start around zero, and the authors' from a normal distribution with a negative mean.

variant:
  hops: 2
  mixed_dropout: 0.0
  batch_norm: false
task:
  normalize_rows: true
  consistency: 0.7
  views: 2
  sharpening: 0.3
model:
  hidden: 32
  layers: 1
  embed: false
  input_dropout: 0.0
  dropout: 0.2
  norm: none
  residual: false
  head: true
train:
  epochs: 5000
  patience: 200
  watch: score_and_loss
  select: least_loss
  lr: 0.01
  weight_decay: 0.0005
