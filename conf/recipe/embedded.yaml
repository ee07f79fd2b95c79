# @package _global_
# For layers that are slow on wide raw features, or too narrow if they give the scores themselves.
model:
  embed: true
  head: true
  residual: true
