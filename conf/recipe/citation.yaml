# @package _global_
# The classic two-layer model, for bags of words with few labels.
task:
  normalize_rows: true
model:
  embed: false
  input_dropout: 0.8
  dropout: 0.5
  norm: none
  residual: false
  head: false
train:
  weight_decay: 5.0e-4
