# @package _global_
# The recipe of OGB's molecule baselines (Hu et al. 2020), with regression targets standardised.
task:
  _target_: gnngrid.tasks.GraphPrediction
  batch_size: 32
  batches_per_epoch: null  # each drawn anew; null is one pass over the training graphs
  edge_features: true  # false hides them from the model
  rdkit_descriptors: false  # for molecules: about 200 of RDKit's numbers join the state after the readout
  scale_targets: true  # learn a regression in units of the training targets' standard deviation
  laplacian: 0  # Laplacian eigenvectors added to the input
  random_walk: 0  # steps whose chance of a walk's return is added to the input
  labels_per_class: null  # split anew, with so many training rows of each class
  shares: null  # split anew, such as [0.6, 0.2, 0.2] for training, validation and test
  label_fraction: null  # train on this share of the training part
  metric: null  # it selects the epoch: one of docs/tasks.md, or your own; null takes the data's usual one
  class_weights: null  # balanced: each class counts alike in the loss
  loss: null  # your own
  head: null  # your own
model:
  hidden: 300
  layers: 5
  dropout: 0.5
  norm: batch
  final_activation: false
