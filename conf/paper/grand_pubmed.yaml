# @package _global_
defaults:
  - override /variant: grand
  - override /task: pubmed
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.827
  std: 0.006
  runs: 100
  rounding: 0.0005
  source: Feng et al. 2020
  seeds: 10
  minutes: 60
  departures:
    - The weights start around zero, and the authors' from a normal distribution with a negative mean.
    - The second batch norm comes before the ReLU, and not after it.

variant:
  hops: 5
  mixed_dropout: 0.6
  batch_norm: true
task:
  normalize_rows: true
  consistency: 1.0
  views: 4
  sharpening: 0.2
model:
  hidden: 32
  layers: 1
  embed: false
  input_dropout: 0.0
  dropout: 0.8
  norm: batch
  residual: false
  head: true
train:
  epochs: 5000
  patience: 100
  watch: score_and_loss
  select: least_loss
  lr: 0.2
  weight_decay: 0.0005
