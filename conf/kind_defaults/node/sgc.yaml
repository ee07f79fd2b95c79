# @package _global_
model:
  layers: 1
  embed: false
  input_dropout: 0.0
  skip: false
  head: false
train:
  lr: 0.2
  weight_decay: 2.0e-5
