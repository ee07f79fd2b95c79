# @package _global_
model:
  hidden: 64
  dropout: 0.1
  readout: set2set
