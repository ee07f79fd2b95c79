# @package _global_
# Activity of 4,110 compounds against lung cancer (TUDataset); ten folds
defaults:
  - /kind: graph
  - /recipe: small_graphs
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_tu
    name: NCI1
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [tu]
      url: https://www.chrsmrrs.com/graphkerneldatasets/NCI1.zip
      files:
        NCI1_A.txt: null
        NCI1_graph_indicator.txt: null
        NCI1_graph_labels.txt: null
        NCI1_node_labels.txt: null
