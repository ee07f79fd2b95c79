# @package _global_
variant:
  expansion: 2
