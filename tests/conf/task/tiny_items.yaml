# @package _global_
defaults:
  - /kind: recommend
  - _self_

task:
  data:
    _target_: tiny.items
