# @package _global_
# Chosen by `scripts/defaults nodes`.
model:
  dropout: 0.5
  input_dropout: 0.0
  layers: 4
  norm: batch
  skip: true
train:
  average: 10
  epochs: 300
  eval_every: 2
  patience: 100
