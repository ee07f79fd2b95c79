# @package _global_
model:
  embed: true
  head: true
  residual: true
