# @package _global_
# Chosen by `scripts/defaults acm`.
model:
  dropout: 0.6
  input_dropout: 0.6
  layers: 2
train:
  average: 10
  lr: 0.005
  patience: 50
  weight_decay: 0.0005
