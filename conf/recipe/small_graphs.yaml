# @package _global_
# A small model, for sets of a few hundred to a few thousand graphs.
model:
  hidden: 32
  layers: 3
  dropout: 0.0
  residual: true
train:
  lr: 0.003
  schedule: cosine
