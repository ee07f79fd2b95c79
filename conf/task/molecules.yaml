# @package _global_
# Your table of SMILES and targets: give task.path and task.target
defaults:
  - /kind: graph
  - /recipe: own_molecules
  - _self_

task:
  path: null  # a table, an SDF or .smi file, or a folder with one for each part
  target: null  # a column, or a list of them
  smiles: null  # the column's name; null takes the one with smiles in its name
  descriptors: null  # a list of columns with numbers that the model gets beside the structure
  kind: null  # classes or regression; null infers it
  positive: null  # of two classes; null takes 1, yes or active, or else the rarer
  log: null  # learn and score log10 of the targets; null does so if they span two decades
  censored: null  # for a value such as >10000: drop its label, or take its bound
  strip_salts: true  # the model sees a salt without its common counter-ions, and neutral
  standardise: true  # one form for a molecule, however it is spelled; false takes OGB's features as written
  scaffold: true  # false draws splits by compound
  date: null  # a column: train on the oldest rows, and test on the newest
  group: null  # a column: rows with the same value stay in one part
  decimal: null  # point or comma, where 1,234 would be ambiguous
  missing: null  # a list of further words for no value
  qualifier: null  # the column with = or > for each target; null finds it, and false takes none
  units: null  # likewise, the column of units, which must agree
  measurement: null  # likewise, the column that says what was measured, such as IC50 or Ki
  keep: null  # the rows to use, as COLUMN:VALUE or a list of those
  split_column: null  # the column that says train, valid and test; null finds it, and false draws splits
  ignore: null  # a list of columns that get no role
  header: true  # false names the columns 1, 2 and so on
  data:
    _target_: gnngrid.tasks.own.read_molecules
    path: ${task.path}
    target: ${task.target}
    smiles: ${task.smiles}
    descriptors: ${task.descriptors}
    kind: ${task.kind}
    positive: ${task.positive}
    log: ${task.log}
    censored: ${task.censored}
    strip_salts: ${task.strip_salts}
    standardise: ${task.standardise}
    scaffold: ${task.scaffold}
    date: ${task.date}
    group: ${task.group}
    decimal: ${task.decimal}
    missing: ${task.missing}
    qualifier: ${task.qualifier}
    units: ${task.units}
    measurement: ${task.measurement}
    keep: ${task.keep}
    split_column: ${task.split_column}
    ignore: ${task.ignore}
    header: ${task.header}

train:
  ties: loss  # on a few validation rows, a barely trained model can have a perfect score
