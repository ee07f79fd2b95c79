# @package _global_
# The paper's three dropouts and stopping rule, with more dropout on the input.
defaults:
  - /recipe/citation_attention
  - _self_

variant:
  input_dropout: 0.75
  value_dropout: 0.6

model:
  input_dropout: 0.0
  dropout: 0.0

train:
  epochs: 1500
  watch: score_and_loss
