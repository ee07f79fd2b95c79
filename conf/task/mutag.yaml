# @package _global_
# Mutagenicity of 188 compounds (TUDataset); ten folds
defaults:
  - /kind: graph
  - /recipe: small_graphs
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_tu
    name: MUTAG
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [tu]
      url: https://www.chrsmrrs.com/graphkerneldatasets/MUTAG.zip
      files:
        MUTAG_A.txt: null
        MUTAG_graph_indicator.txt: null
        MUTAG_graph_labels.txt: null
        MUTAG_node_labels.txt: null
        MUTAG_edge_labels.txt: null
