# @package _global_
# Chosen by `scripts/defaults citeseer`.
model:
  dropout: 0.2
  hidden: 32
  input_dropout: 0.8
task:
  consistency: 1.0
  normalize_rows: true
  sharpening: 0.3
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
