# @package _global_
defaults:
  - /recipe/own_norms
  - _self_
variant:
  dropout: 0.3
train:
  lr: 0.003
