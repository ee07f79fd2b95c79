# @package _global_
# Plain DistMult, tuned on the validation part.
task:
  batch_size: 4096
  negatives: null
  decoder_dropout: 0.8

model:
  hidden: 256

train:
  epochs: 15
  patience: null
  eval_every: 5
  lr: 0.02
  schedule: cosine
