# @package _global_
# Chosen by `scripts/defaults cora`.
model:
  dropout: 0.5
  hidden: 64
  input_dropout: 0.5
task:
  consistency: 2.0
  normalize_rows: true
  views: 2
train:
  average: 20
  epochs: 600
  eval_every: 5
  lr: 0.02
  patience: 150
  select: least_loss
  watch: score_and_loss
  weight_decay: 0.0005
variant:
  hops: 4
