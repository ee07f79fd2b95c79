# @package _global_
defaults:
  - /recipe/screening
  - _self_

variant:
  learn_eps: false

task:
  random_walk: 20

model:
  hidden: 128
  layers: 3
  dropout: 0.1
