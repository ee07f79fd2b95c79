# @package _global_
# Sized for its time, and not searched.
task:
  senders: 400
model:
  layers: 6
train:
  epochs: 22
  eval_every: 2
