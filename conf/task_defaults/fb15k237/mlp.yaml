# @package _global_
defaults:
  - /recipe/freebase
  - _self_

task:
  negatives: null

train:
  epochs: 15
