# @package _global_
variant:
  blocks: 4
