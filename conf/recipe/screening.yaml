# @package _global_
# The part that all searches on molhiv's validation scores had in common.
task:
  batch_size: 128

model:
  residual: true

train:
  epochs: 20
  schedule: cosine
  warmup: 2
