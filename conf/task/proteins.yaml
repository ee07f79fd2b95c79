# @package _global_
# Which of 1,113 proteins are enzymes (TUDataset); ten folds
defaults:
  - /kind: graph
  - /recipe: small_graphs
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_tu
    name: PROTEINS
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [tu]
      url: https://www.chrsmrrs.com/graphkerneldatasets/PROTEINS.zip
      files:
        PROTEINS_A.txt: null
        PROTEINS_graph_indicator.txt: null
        PROTEINS_graph_labels.txt: null
        PROTEINS_node_labels.txt: null
