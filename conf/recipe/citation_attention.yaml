# @package _global_
# The GAT paper's shape and dropout.
variant:
  heads: 8
  attention_dropout: 0.6
model:
  input_dropout: 0.6
  dropout: 0.6
  activation: elu
  last_layer:
    heads: 1
train:
  lr: 0.005
