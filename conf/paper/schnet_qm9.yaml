# @package _global_
defaults:
  - override /variant: schnet
  - override /task: qm9
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.012
  runs: 1
  rounding: 0.0005
  source: SchNetPack 1.0.1's benchmarks
  seeds: 1
  minutes: 10000
  departures:
    - It trains on 80% of the molecules and validates on 10%, not on 100,000 and 10,000.
    - The loss is the absolute error, and the head's activation SiLU.
    - Element energies are fitted on the training part.
    - The end of training, after 150 stalled epochs, is our own.

variant:
  num_gaussians: 50
task:
  batch_size: 100
  cutoff: 10.0
  data:
    subset: null
model:
  hidden: 128
  layers: 6
  activation: none
  residual: true
  readout: sum
train:
  epochs: 5000
  patience: 150
  lr: 0.0001
  schedule: plateau
  cut_after: 25
  cut_factor: 0.8
  warmup: 0
  clip: null
