# @package _global_
# Chosen by `scripts/defaults citeseer_links`.
model:
  dropout: 0.3
  hidden: 256
  input_dropout: 0.7
  layers: 2
task:
  decoder_dropout: 0.3
train:
  average: 4
