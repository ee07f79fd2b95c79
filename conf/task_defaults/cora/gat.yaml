# @package _global_
# Chosen by `scripts/defaults cora`.
model:
  activation: elu
  dropout: 0.5
  hidden: 64
  input_dropout: 0.8
  last_layer:
    heads: 1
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
  attention_dropout: 0.6
  heads: 8
