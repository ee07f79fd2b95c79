# @package _global_
# Your graph with labels on nodes: give task.path
defaults:
  - /kind: node
  - /recipe: own_nodes
  - _self_

task:
  path: null  # a folder with nodes.csv and edges.csv or a table for each type, or a .graphml, .npz or DGL .bin file
  target: label  # a column, or a list of them
  kind: null  # classes or regression; null infers it
  log: false  # learn and score log10 of the targets
  censored: null  # for a value such as >10000: drop its label, or take its bound
  positive: null  # of two classes; null takes the one that says so, or else the rarer
  qualifier: null  # for a regression, the column with = or > for each value; null finds it, and false takes none
  units: null  # likewise, the column of units, which must agree
  measurement: null  # likewise, the column that says what was measured
  keep: null  # the nodes whose labels are used, as COLUMN:VALUE or a list of those
  id: null  # the column of the nodes' ids; null takes the usual name
  categorical: null  # a list of columns whose numbers are categories
  numeric: null  # a list of columns that are features, though they look like row counters
  ignore: null  # a list of columns that are no features
  allow_leak: null  # a list of features that may tell the label
  source: null  # the edges' columns, by name or, without a header, by number from 1; null takes the usual ones
  destination: null
  types: null  # with a table for each type: a list of COLUMN:TYPE, where a column's name does not say its type
  weight: null  # for this and the next two, false takes none
  edge_type: null
  edge_date: null  # with task.date
  directed: false  # false makes each edge go both ways
  split_column: null  # a column that says train, valid or test; null finds one, and false draws splits
  date: null  # a column: train on the oldest rows, test on the newest, and hide from each part what came later
  group: null  # a column: rows with the same value stay in one part
  header: true  # false: the nodes' table has none, and its columns are 1, 2 and so on
  decimal: null  # point or comma, where 1,234 would be ambiguous
  missing: null  # a list of further words for no value
  data:
    _target_: gnngrid.tasks.own.read_nodes
    path: ${task.path}
    target: ${task.target}
    kind: ${task.kind}
    log: ${task.log}
    censored: ${task.censored}
    positive: ${task.positive}
    qualifier: ${task.qualifier}
    units: ${task.units}
    measurement: ${task.measurement}
    keep: ${task.keep}
    id: ${task.id}
    categorical: ${task.categorical}
    numeric: ${task.numeric}
    ignore: ${task.ignore}
    allow_leak: ${task.allow_leak}
    source: ${task.source}
    destination: ${task.destination}
    types: ${task.types}
    weight: ${task.weight}
    edge_type: ${task.edge_type}
    edge_date: ${task.edge_date}
    directed: ${task.directed}
    split_column: ${task.split_column}
    date: ${task.date}
    group: ${task.group}
    header: ${task.header}
    decimal: ${task.decimal}
    missing: ${task.missing}

train:
  ties: loss  # on a few validation rows, a barely trained model can have a perfect score
