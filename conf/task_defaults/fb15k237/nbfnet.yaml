# @package _global_
# In short trials on the validation part, pruning cost more on this dense graph than it saved.
task:
  batch_size: 16
  senders: null
  candidates: 256
model:
  layers: 3
train:
  epochs: 20
  eval_every: 5
