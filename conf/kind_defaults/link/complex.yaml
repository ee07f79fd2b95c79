# @package _global_
task:
  batch_size: 512
  negatives: null
  decoder: complex
  decoder_dropout: 0.0
  hide_targets: false
  n3: 0.01
  relation_loss: 0.25
model:
  hidden: 200
  layers: 0
train:
  epochs: 40
  patience: null
  eval_every: 4
  lr: 0.02
  schedule: cosine
