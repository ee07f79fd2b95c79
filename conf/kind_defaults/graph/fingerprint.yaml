# @package _global_
model:
  layers: 2
  final_activation: true
