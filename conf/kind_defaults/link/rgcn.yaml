# @package _global_
variant:
  norm: degree
