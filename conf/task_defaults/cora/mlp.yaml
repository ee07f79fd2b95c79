# @package _global_
model:
  hidden: 128
  input_dropout: 0.23
  dropout: 0.7

train:
  epochs: 400
  lr: 0.0299
  weight_decay: 0.002
