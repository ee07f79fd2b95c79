# @package _global_
# Sized for its time, and not searched.
task:
  senders: 150
model:
  layers: 4
train:
  epochs: 3
