# @package _global_
# The genres of 1,000 actors' networks (TUDataset); ten folds
defaults:
  - /kind: graph
  - /recipe: small_graphs
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_tu
    name: IMDB-BINARY
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [tu]
      url: https://www.chrsmrrs.com/graphkerneldatasets/IMDB-BINARY.zip
      files:
        IMDB-BINARY_A.txt: null
        IMDB-BINARY_graph_indicator.txt: null
        IMDB-BINARY_graph_labels.txt: null
