# @package _global_
task:
  _target_: gnngrid.tasks.NodeClassification
  normalize_rows: false  # scale each node's features to sum to 1
model:
  input_dropout: 0.8
  dropout: 0.5
  head: false
train:
  epochs: 300
  patience: 100
  lr: 0.01
  weight_decay: 5.0e-4
