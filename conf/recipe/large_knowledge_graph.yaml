# @package _global_
task:
  batch_size: 8192
  negatives: 1024
  decoder_dropout: 0.5
train:
  patience: 10
  eval_every: 2
