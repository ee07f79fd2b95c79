# @package _global_
# Sized for its time, and not searched.
task:
  senders: 1000
train:
  epochs: 3
