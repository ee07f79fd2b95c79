# @package _global_
model:
  activation: none
