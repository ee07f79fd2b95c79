# @package _global_
defaults:
  - override /variant: compgcn
  - override /task: fb15k237
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.338
  runs: 1
  rounding: 0.0005
  source: Vashishth et al. 2020, Table 4
  seeds: 1
  minutes: 5000
  departures:
    - The embeddings are 150 wide, not 100.
    - Each direction takes a mean, not a symmetric norm, and the three terms are not divided by three.
    - There is no dropout inside the layer, and no bias for each entity.
    - Ties get their mean rank.
    - Validation ranks are not filtered by the test triples.

variant:
  composition: multiply
task:
  batch_size: 128
  hide_targets: false
  loss: multilabel
  negatives: null
  label_smoothing: 0.1
  decoder_dropout: 0.0
model:
  hidden: 150
  layers: 2
  dropout: 0.3
  norm: batch
  activation: tanh
  final_activation: true
  residual: false
train:
  epochs: 500
  patience: 25
  eval_every: 1
  lr: 0.001
