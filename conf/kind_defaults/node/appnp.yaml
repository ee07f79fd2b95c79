# @package _global_
# The embedding is the first layer of the paper's MLP.
model:
  layers: 1
  embed: true
  activate_embedding: true
  norm: none
  residual: false
  skip: false
  head: false
