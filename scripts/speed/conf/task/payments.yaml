# @package _global_
defaults:
  - /kind: edge
  - _self_

task:
  data:
    _target_: speed_data.payments
    accounts: 20000
    merchants: 2000
    count: 300000
