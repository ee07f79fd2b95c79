# @package _global_
defaults:
  - /recipe/deep_citation
