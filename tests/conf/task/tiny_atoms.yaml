# @package _global_
defaults:
  - /kind: energy
  - _self_

task:
  data:
    _target_: tiny.atoms
model:
  hidden: 16
