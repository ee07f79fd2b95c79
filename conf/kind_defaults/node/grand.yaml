# @package _global_
task:
  consistency: 1.0
model:
  layers: 1
  embed: false
  input_dropout: 0.0
  norm: none
  skip: false
  head: true
train:
  epochs: 1000
  patience: 200
