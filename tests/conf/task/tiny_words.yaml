# @package _global_
defaults:
  - /kind: node
  - _self_

task:
  data:
    _target_: tiny.words
