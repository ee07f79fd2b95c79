# @package _global_
defaults:
  - override /variant: gin
  - override /task: mutag
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.894
  std: 0.056
  runs: 10
  rounding: 0.0005
  source: Xu et al. 2019, GIN-0
  seeds: 10
  protocol: best_mean_epoch
  minutes: 16
  departures:
    - One point of the paper's grid of widths, batch sizes and dropout rates, where it reports the best of eight.
    - The stratified folds are drawn by another generator.

variant:
  learn_eps: false
task:
  batch_size: 32
  batches_per_epoch: 50
  edge_features: false
  data:
    test_set: false
model:
  hidden: 32
  layers: 4
  embed_categories: false
  dropout: 0.0
  norm: batch
  final_activation: true
  residual: false
  jumping_knowledge: scores
  readout: sum
  head_dropout: 0.5
train:
  epochs: 350
  select: last
  lr: 0.01
  schedule: step
  cut_after: 50
  cut_factor: 0.5
