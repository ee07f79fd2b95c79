# @package _global_
# Your graph with labels on edges: give task.path
defaults:
  - /kind: edge
  - _self_

task:
  path: null  # a table of edges, a folder with tables of their nodes too, or a DGL .bin file
  target: label  # a column, or a list of them; TABLE.COLUMN where several tables have it
  kind: null  # classes or regression; null infers it
  log: false  # learn and score log10 of the targets
  censored: null  # for a value such as >10000: drop its label, or take its bound
  positive: null  # of two classes; null takes the one that says so, or else the rarer
  source: null  # the edges' columns, by name or, without a header, by number from 1; null finds them
  destination: null
  types: null  # a list of COLUMN:TYPE, where a column's name does not say its type of nodes
  categorical: null  # a list of columns whose numbers are categories
  numeric: null  # a list of columns that are features, though they look like row counters or ids
  ignore: null  # a list of columns that are no features
  allow_leak: null  # a list of features that may tell the label
  date: null  # a column: train on the oldest edges and test on the newest; null finds one, and false draws splits
  edge_date: null  # the other tables' column of dates; null finds it, and false takes none
  group: null  # a column: rows with the same value stay in one part
  split_column: null  # a column that says train, valid or test; null finds one, and false draws splits
  decimal: null  # point or comma, where 1,234 would be ambiguous
  missing: null  # a list of further words for no value
  data:
    _target_: gnngrid.tasks.own.read_edge_labels
    path: ${task.path}
    target: ${task.target}
    kind: ${task.kind}
    log: ${task.log}
    censored: ${task.censored}
    positive: ${task.positive}
    source: ${task.source}
    destination: ${task.destination}
    types: ${task.types}
    categorical: ${task.categorical}
    numeric: ${task.numeric}
    ignore: ${task.ignore}
    allow_leak: ${task.allow_leak}
    date: ${task.date}
    edge_date: ${task.edge_date}
    group: ${task.group}
    split_column: ${task.split_column}
    decimal: ${task.decimal}
    missing: ${task.missing}

train:
  ties: loss  # on a few validation rows, a barely trained model can have a perfect score
