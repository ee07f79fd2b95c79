# @package _global_
# Chosen by `scripts/defaults cora`.
model:
  dropout: 0.3
  hidden: 64
  input_dropout: 0.8
  layers: 4
task:
  consistency: 1.5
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
variant:
  alpha: 0.2
