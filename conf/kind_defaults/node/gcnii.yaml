# @package _global_
model:
  layers: 8
  embed: true
  activate_embedding: true
  norm: none
  residual: false
  skip: false
  head: true
