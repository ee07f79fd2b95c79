# @package _global_
defaults:
  - /recipe/embedded
