# @package _global_
# Tuned for plain DistMult on FB15k-237's validation part.
task:
  batch_size: 4096
  decoder_dropout: 0.8

model:
  hidden: 256

train:
  epochs: 20
  patience: null
  eval_every: 5
  lr: 0.02
  schedule: cosine
