# @package _global_
defaults:
  - override /variant: forest
  - override /task: molhiv
  - override /kind_defaults: null
  - override /task_defaults: null

published:
  score: 0.806
  std: 0.001
  runs: 10
  rounding: 0.00005
  source: OGB's leaderboard, Morgan fingerprints and a random forest
  seeds: 3
  minutes: 7
  departures:
    - The fingerprints are of molecules rebuilt from OGB's features, and not from their SMILES.

variant:
  trees: 1000
  least_leaf: 2
