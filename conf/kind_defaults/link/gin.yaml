# @package _global_
variant:
  batch_norm: false
model:
  norm: layer  # sums over hubs are huge
