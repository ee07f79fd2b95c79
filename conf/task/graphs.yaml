# @package _global_
# Your graphs from dgl.save_graphs, with a label each: give task.path
defaults:
  - /kind: graph
  - _self_

task:
  path: null  # the .bin file, a folder with one for each part, or DGL's folder of CSV files
  target: label  # their name in the file
  kind: null  # classes or regression; null infers it
  log: false  # learn and score log10 of the targets
  positive: null  # of two classes; null takes the one that says so, or else the rarer
  missing: null  # a list of labels that stand for none; null takes -1 among classes from 0
  data:
    _target_: gnngrid.tasks.own.read_graphs
    path: ${task.path}
    target: ${task.target}
    kind: ${task.kind}
    log: ${task.log}
    positive: ${task.positive}
    missing: ${task.missing}

train:
  ties: loss  # on a few validation rows, a barely trained model can have a perfect score
