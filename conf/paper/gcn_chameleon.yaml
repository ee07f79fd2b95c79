# @package _global_
defaults:
  - override /variant: gcn
  - override /task: chameleon
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.4629
  std: 0.034
  runs: 10
  rounding: 0.00005
  source: Luo et al. 2024
  seeds: 10
  minutes: 4

model:
  hidden: 512
  layers: 5
  embed: false
  input_dropout: 0.0
  dropout: 0.2
  norm: none
  residual: false
train:
  epochs: 200
  patience: null
  lr: 0.005
  weight_decay: 0.001
