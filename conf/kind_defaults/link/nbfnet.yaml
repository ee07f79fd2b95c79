# @package _global_
task:
  _target_: gnngrid.tasks.PathPrediction
  batch_size: 32  # queries
  queries_per_epoch: 8192  # drawn anew; null is every triple both ways
  valid_queries: 1000  # a fixed sample that chooses the epoch; null takes all
  senders: 200  # the most promising nodes of a query that send in each layer; null lets all send
  edges_per_sender: 10  # on average, at the most
  candidates: null  # in training, the last layer computes about this many entities for a query; null is all
model:
  hidden: 32
  layers: 5
  norm: layer
  final_activation: true
  residual: true
train:
  epochs: 10
  patience: null
  eval_every: 1
  lr: 0.005
  schedule: cosine
