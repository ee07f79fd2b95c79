# @package _global_
# A generated graph of two communities with noisy features; random splits
defaults:
  - /kind: node
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.communities
    nodes: 1000
    degree: 10
    homophily: 0.8
    features: 16
    signal: 0.5
model:
  hidden: 32
train:
  epochs: 100
