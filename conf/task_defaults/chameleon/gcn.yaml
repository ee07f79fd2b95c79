# @package _global_
# Chosen by `scripts/defaults chameleon`.
model:
  dropout: 0.2
  embed: false
  hidden: 128
  input_dropout: 0.5
  layers: 5
  norm: none
  residual: false
train:
  average: 10
  epochs: 200
  eval_every: 2
  lr: 0.005
  patience: null
  weight_decay: 0.005
