# @package _global_
variant:
  batch_norm: false
