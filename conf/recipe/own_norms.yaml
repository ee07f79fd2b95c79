# @package _global_
# For a layer that has its own norms, activations, dropout and residuals.
model:
  embed: true
  head: true
  dropout: 0.0
  norm: none
  activation: none
  residual: false
