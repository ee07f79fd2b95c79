# @package _global_
# Chosen by `scripts/defaults tolokers`.
model:
  dropout: 0.3
  feed_forward: 2
  hidden: 32
  layers: 3
  norm: batch
  skip: true
train:
  average: 10
  epochs: 300
  eval_every: 5
  patience: 60
variant:
  norm: symmetric
