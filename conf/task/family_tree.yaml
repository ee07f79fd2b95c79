# @package _global_
# Generated kinship within 12 families; random splits
defaults:
  - /kind: link
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.family_tree
    families: 12
    generations: 3
model:
  hidden: 64
train:
  epochs: 80
