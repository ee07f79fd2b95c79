# @package _global_
defaults:
  - override /variant: gcn
  - override /task: minesweeper
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.9786
  std: 0.0024
  runs: 3
  rounding: 0.00005
  source: Luo et al. 2024
  seeds: 3
  minutes: 17
  departures:
    - The skips start from Glorot's bounds and a zero bias.

model:
  hidden: 64
  layers: 12
  embed: false
  dropout: 0.2
  norm: batch
  residual: false
  skip: true
train:
  epochs: 2000
  patience: null
  lr: 0.01
