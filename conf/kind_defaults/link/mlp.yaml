# @package _global_
# With no layers the control is plain DistMult.
model:
  layers: 0
