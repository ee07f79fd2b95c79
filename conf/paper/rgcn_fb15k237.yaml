# @package _global_
defaults:
  - override /variant: rgcn
  - override /task: fb15k237
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.248
  runs: 1
  rounding: 0.0005
  source: Schlichtkrull et al. 2018
  seeds: 1
  minutes: 240
  departures:
    - It follows the authors' code, not the paper's text, with the 6,000 steps of DGL's example.
    - A step has a tenth of the triples, 27,212 for 30,000, drawn uniformly and not by neighbourhood.
    - Dropout acts on a layer's whole output.
    - Ties get their mean rank.
    - Validation ranks are not filtered by the test triples.

variant:
  blocks: 100
  norm: degree
task:
  batch_size: 30000
  message_share: 0.5
  hide_targets: false
  loss: binary
  negatives: 5
  penalty: 0.01
  reciprocal: false
  decoder_dropout: 0.0
model:
  hidden: 500
  layers: 2
  dropout: 0.2
  residual: false
  final_activation: false
train:
  epochs: 600
  patience: null
  eval_every: 50
  lr: 0.01
  clip: 1.0
