# @package _global_
task:
  _target_: gnngrid.tasks.PlainLinkPrediction
  batch_size: 1024  # edges, each with a random pair
  decoder: ncn  # or dot, or mlp, or one of your own
  decoder_dropout: 0.1
  hide_targets: true  # the edges that a step predicts carry no messages in that step
  metric: rocauc  # or mrr, hits@20, hits@50 or hits@100
  laplacian: 0  # Laplacian eigenvectors added to the input
  random_walk: 0  # steps whose chance of a walk's return is added to the input
model:
  hidden: 128
  layers: 1
  embed: true
  dropout: 0.1
  final_activation: false
  residual: true
train:
  epochs: 60
  patience: 20
  eval_every: 2
  lr: 0.003
