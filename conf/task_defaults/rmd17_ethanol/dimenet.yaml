# @package _global_
model:
  layers: 2
train:
  epochs: 40
  lr: 0.003
