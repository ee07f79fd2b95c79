# @package _global_
# Activities of 1,017 ChEMBL compounds from RDKit's wheel; random splits, not scaffold
defaults:
  - /kind: graph
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_chembl
model:
  hidden: 32
  layers: 3
  dropout: 0.0
  residual: true
train:
  epochs: 15
  lr: 0.003
