# @package _global_
task:
  loss: margin
