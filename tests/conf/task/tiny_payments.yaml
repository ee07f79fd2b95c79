# @package _global_
defaults:
  - /kind: edge
  - _self_

task:
  data:
    _target_: tiny.payments
