# @package _global_
# Generated regular graphs whose degree only a sum can tell; random splits
defaults:
  - /kind: graph
  - /recipe: small_graphs
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.counting
    graphs: 400
train:
  epochs: 20
