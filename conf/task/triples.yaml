# @package _global_
# Your knowledge graph: give task.path
defaults:
  - /kind: link
  - _self_

task:
  path: null  # a table, or a folder with train, valid and test
  date: null  # a column: train on the oldest rows, and test on the newest
  group: null  # a column: rows with the same value stay in one part
  data:
    _target_: gnngrid.tasks.own.read_triples
    path: ${task.path}
    date: ${task.date}
    group: ${task.group}
