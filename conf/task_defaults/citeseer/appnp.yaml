# @package _global_
# Chosen by `scripts/defaults citeseer`.
model:
  dropout: 0.5
  hidden: 32
  input_dropout: 0.5
task:
  consistency: 0.7
  normalize_rows: false
  sharpening: 0.3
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
  alpha: 0.3
  hops: 2
