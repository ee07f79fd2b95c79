# @package _global_
train:
  epochs: 200
  eval_every: 5
  lr: 0.004
