# @package _global_
defaults:
  - /kind: plain_link
  - _self_

task:
  data:
    _target_: tiny.pairs
