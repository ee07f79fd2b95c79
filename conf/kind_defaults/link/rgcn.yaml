# @package _global_
variant:
  blocks: 4
  norm: degree
model:
  dropout: 0.3
