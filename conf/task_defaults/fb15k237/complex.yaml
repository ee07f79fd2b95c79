# @package _global_
# The published weights of both terms, with sampled negatives. Sized for its time, and not searched.
task:
  batch_size: 1024
  negatives: 2048
  n3: 0.05
  relation_loss: 4.0
train:
  epochs: 12
  lr: 0.03
