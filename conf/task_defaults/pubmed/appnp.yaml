# @package _global_
# Chosen by `scripts/defaults pubmed`.
model:
  dropout: 0.5
  hidden: 32
  input_dropout: 0.5
train:
  average: 20
  epochs: 400
  eval_every: 5
  lr: 0.02
  patience: 150
  select: least_loss
  watch: score_and_loss
  weight_decay: 0.0005
variant:
  alpha: 0.2
