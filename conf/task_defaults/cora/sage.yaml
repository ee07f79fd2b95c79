# @package _global_
# Chosen by `scripts/defaults cora`.
model:
  dropout: 0.5
  hidden: 64
  input_dropout: 0.7
  layers: 2
task:
  consistency: 1.0
  normalize_rows: false
  views: 2
train:
  average: 20
  epochs: 600
  eval_every: 5
  lr: 0.01
  patience: 150
  select: least_loss
  watch: score_and_loss
  weight_decay: 0.005
