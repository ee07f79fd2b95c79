# @package _global_
defaults:
  - /recipe/screening
  - _self_

variant:
  norm: mean

task:
  random_walk: 20

model:
  hidden: 64
  layers: 3
  dropout: 0.1

train:
  lr: 0.003
