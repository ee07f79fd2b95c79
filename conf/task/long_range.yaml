# @package _global_
# Generated paths: do the two ends match? Random splits
defaults:
  - /kind: graph
  - /recipe: small_graphs
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.long_range
    graphs: 1000
    colours: 4
model:
  layers: 2
train:
  epochs: 30
