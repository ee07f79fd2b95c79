# @package _global_
task:
  _target_: gnngrid.tasks.EdgePrediction
  decoder_dropout: 0.0
  edge_messages: false  # the edges' features enter the messages too, in variants that take them
  labels_per_class: null  # split anew, with so many training rows of each class
  shares: null  # split anew, such as [0.6, 0.2, 0.2] for training, validation and test
  label_fraction: null  # train on this share of the training part
  metric: null  # it selects the epoch: one of docs/tasks.md, or your own; null takes the data's usual one
  class_weights: null  # balanced: each class counts alike in the loss
  loss: null  # your own
model:
  embed: true
  head: true
  dropout: 0.3
  norm: batch
  residual: true
  skip: true
train:
  epochs: 300
  patience: 100
  eval_every: 2
  lr: 0.01
