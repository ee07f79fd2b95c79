# @package _global_
# Chemprop's shape and length of training.
task:
  batch_size: 64
model:
  hidden: 300
  layers: 3
  embed_categories: false
  dropout: 0.0
  norm: none
  final_activation: true
  residual: false
  head_layers: 2
train:
  epochs: 50
  lr: 0.001
  schedule: cosine
  warmup: 2
