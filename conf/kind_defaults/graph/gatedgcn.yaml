# @package _global_
model:
  residual: true
