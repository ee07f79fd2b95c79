# @package _global_
# Your graph with labels on nodes: give task.path
defaults:
  - /kind: node
  - _self_

task:
  path: null  # a folder with nodes.csv and edges.csv, an .npz file or a .bin file of DGL's
  target: label  # a column, or a list of them
  kind: null  # classes or regression; null infers it
  log: false  # learn and score log10 of the targets
  censored: null  # for a value such as >10000: drop its label, or take its bound
  categorical: null  # a list of columns whose numbers are categories
  ignore: null  # a list of columns that are no features
  directed: false  # false makes each edge go both ways
  date: null  # a column: train on the oldest rows, and test on the newest
  group: null  # a column: rows with the same value stay in one part
  decimal: null  # point or comma, where 1,234 would be ambiguous
  missing: null  # a list of further words for no value
  data:
    _target_: gnngrid.tasks.own.read_nodes
    path: ${task.path}
    target: ${task.target}
    kind: ${task.kind}
    log: ${task.log}
    censored: ${task.censored}
    categorical: ${task.categorical}
    ignore: ${task.ignore}
    directed: ${task.directed}
    date: ${task.date}
    group: ${task.group}
    decimal: ${task.decimal}
    missing: ${task.missing}

train:
  ties: loss  # on a few validation rows, a barely trained model can have a perfect score
