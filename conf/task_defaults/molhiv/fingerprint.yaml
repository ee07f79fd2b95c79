# @package _global_
defaults:
  - /recipe/screening
  - _self_

model:
  hidden: 64
  layers: 2
  dropout: 0.3
  readout: sum

train:
  lr: 0.003
