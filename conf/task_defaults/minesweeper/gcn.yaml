# @package _global_
# The shape of Luo et al. 2024, trained half as long, with averaged weights. No search chose it.
model:
  layers: 12
  embed: false
  norm: batch
  residual: false
  skip: true
train:
  epochs: 1000
  patience: null
  eval_every: 20
  average: 20
