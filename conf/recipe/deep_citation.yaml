# @package _global_
# Tuned on Cora's validation part: a third layer pays once nine words in ten are dropped.
model:
  hidden: 128
  layers: 3
  input_dropout: 0.9
  dropout: 0.2

train:
  epochs: 400
  lr: 0.004
  weight_decay: 2.0e-4
