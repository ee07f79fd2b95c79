# @package _global_
defaults:
  - /kind: node
  - _self_

task:
  data:
    _target_: speed_data.hubs
    nodes: 170000
    edges: 2600000
model:
  hidden: 128
  embed: false
  head: false
  residual: false
  norm: none
  dropout: 0.5
