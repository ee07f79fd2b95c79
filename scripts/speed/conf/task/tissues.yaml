# @package _global_
defaults:
  - /kind: node
  - _self_

task:
  data:
    _target_: speed_data.tissues
    graphs: 20
    nodes: 2400
    edges: 68000
