# @package _global_
defaults:
  - /recipe/citation_attention
