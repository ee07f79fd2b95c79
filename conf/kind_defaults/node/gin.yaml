# @package _global_
variant:
  batch_norm: false
model:
  embed: true
  head: true
  residual: true
train:
  weight_decay: 2.0e-3
