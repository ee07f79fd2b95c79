# @package _global_
defaults:
  - /recipe/own_norms
  - _self_
variant:
  dropout: 0.1
model:
  hidden: 64
  layers: 4
