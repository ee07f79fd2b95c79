# @package _global_
# Your graph, to find its missing edges: give task.path
defaults:
  - /kind: plain_link
  - _self_

task:
  path: null  # a list of edges, a folder with tables of the nodes too, or a .graphml or DGL .bin file
  target: null  # of several tables or relations, the one whose edges are to be found
  types: null  # a list of COLUMN:TYPE, where a column's name does not say its type of nodes
  date: null  # a column of the edges: train on the oldest, and test on the newest
  edge_date: null  # with types: the other tables' column of dates; null finds it, and false takes none
  split_column: null  # a column of the edges that says train, valid or test; null finds one, and false draws splits
  truth: null  # a column that says whether a row is an edge; null takes one named label or truth, and false none
  id: null  # the column of the nodes' ids; null takes the usual name
  source: null  # the edges' columns, by name or, without a header, by number from 1; null takes the usual ones
  destination: null
  categorical: null  # a list of the nodes' columns whose numbers are categories
  numeric: null  # a list of those that are features, though they look like row counters
  ignore: null  # a list of columns that are not read
  decimal: null  # point or comma, where 1,234 would be ambiguous
  missing: null  # a list of further words for no value
  header: true  # false: the nodes' table has none
  data:
    _target_: gnngrid.tasks.own.read_links
    path: ${task.path}
    target: ${task.target}
    types: ${task.types}
    date: ${task.date}
    edge_date: ${task.edge_date}
    split_column: ${task.split_column}
    truth: ${task.truth}
    id: ${task.id}
    source: ${task.source}
    destination: ${task.destination}
    categorical: ${task.categorical}
    numeric: ${task.numeric}
    ignore: ${task.ignore}
    decimal: ${task.decimal}
    missing: ${task.missing}
    header: ${task.header}
