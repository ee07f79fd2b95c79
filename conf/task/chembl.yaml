# @package _global_
# Activities of 1,017 ChEMBL compounds from RDKit's wheel; random splits, not scaffold
defaults:
  - /kind: graph
  - /recipe: small_graphs
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_chembl
train:
  epochs: 15
