# @package _global_
task:
  _target_: gnngrid.tasks.NodeClassification
  normalize_rows: false  # scale each node's features to sum to 1
  inductive: false  # hide validation and test nodes, and their edges, in training
  sampling: false  # train on sampled neighbours, for a graph too large to train on whole
  fanout: [25, 10]  # neighbours sampled in each layer, from the first; the last serves deeper ones
  batch_size: 1024  # nodes, with sampling
  laplacian: 0  # Laplacian eigenvectors added to the input
  random_walk: 0  # steps whose chance of a walk's return is added to the input
  consistency: 0.0  # the weight of a loss on all nodes, by which noisy views of the graph should agree
  views: 4  # passes in each step, with consistency
  sharpening: 0.5  # a temperature; under 1, it sharpens what the views should agree on
  labels_per_class: null  # split anew, with so many training rows of each class
  shares: null  # split anew, such as [0.6, 0.2, 0.2] for training, validation and test
  label_fraction: null  # train on this share of the training part
  metric: null  # it selects the epoch: one of docs/tasks.md, or your own; null takes the data's usual one
  class_weights: null  # balanced: each class counts alike in the loss
  loss: null  # your own
  head: null  # your own
model:
  embed: true
  dropout: 0.3
  norm: layer
  residual: true
train:
  epochs: 300
  patience: 100
  lr: 0.01
