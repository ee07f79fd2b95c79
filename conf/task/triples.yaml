# @package _global_
# Your knowledge graph: give task.path
defaults:
  - /kind: link
  - _self_

task:
  path: null  # a table, an .nt or .sif file, or a folder with train, valid and test
  test_path: null  # another graph with the same relations, on whose held-out triples nbfnet is tested
  head: null  # a column's name or, without a header, its number from 1; null takes the usual name or order
  relation: null
  tail: null
  truth: null  # a column that says whether a row is true; null takes one named label or truth, and false none
  split_column: null  # a column that says train, valid or test; null finds one, and false draws splits
  date: null  # a column: train on the oldest rows, and test on the newest
  group: null  # a column: rows with the same value stay in one part
  ignore: null  # a list of columns that are not read
  header: true  # false: the first row is a triple, whatever it looks like
  data:
    _target_: gnngrid.tasks.own.read_triples
    path: ${task.path}
    test_path: ${task.test_path}
    head: ${task.head}
    relation: ${task.relation}
    tail: ${task.tail}
    truth: ${task.truth}
    split_column: ${task.split_column}
    date: ${task.date}
    group: ${task.group}
    ignore: ${task.ignore}
    header: ${task.header}
