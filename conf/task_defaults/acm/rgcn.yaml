# @package _global_
# Chosen by `scripts/defaults acm`.
model:
  dropout: 0.3
  input_dropout: 0.3
  layers: 3
train:
  average: 10
  lr: 0.005
  patience: 50
  weight_decay: 0.005
