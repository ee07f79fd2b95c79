# @package _global_
# Sized for its time, and not searched.
model:
  layers: 6
train:
  epochs: 12
