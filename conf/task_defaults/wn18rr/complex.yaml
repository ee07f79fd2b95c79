# @package _global_
# The published weights of both terms, with sampled negatives. Sized for its time, and not searched.
task:
  batch_size: 1024
  negatives: 2048
  n3: 0.1
  relation_loss: 0.05
train:
  epochs: 32
  lr: 0.03
