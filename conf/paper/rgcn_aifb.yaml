# @package _global_
defaults:
  - override /variant: rgcn
  - override /task: aifb
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.9583
  runs: 10
  rounding: 0.00005
  source: Schlichtkrull et al. 2018
  seeds: 10
  minutes: 1
  departures:
    - The figure is as DGL's example quotes it; the number of published runs is unconfirmed.

variant:
  norm: relation
  bias: false
task:
  data:
    validation: false
model:
  hidden: 16
  layers: 2
  embed: false
  embed_categories: false
  dropout: 0.0
  norm: none
  residual: false
  head: false
train:
  epochs: 50
  patience: null
  select: last
  lr: 0.01
