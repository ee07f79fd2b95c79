# @package _global_
# The shape that its authors used on molhiv.
model:
  hidden: 80
  layers: 4
  dropout: 0.3
  residual: true
