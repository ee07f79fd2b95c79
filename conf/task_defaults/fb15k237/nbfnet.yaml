# @package _global_
# In short trials on the validation part, pruning cost more on this dense graph than it saved.
task:
  batch_size: 16
  senders: null
model:
  layers: 3
train:
  epochs: 24
  eval_every: 4
