# @package _global_
defaults:
  - /recipe/embedded
variant:
  batch_norm: false
