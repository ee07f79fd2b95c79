# @package _global_
# Cancer in male rats from 344 compounds (TUDataset); ten folds
defaults:
  - /kind: graph
  - /recipe: small_graphs
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_tu
    name: PTC_MR
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [tu]
      url: https://www.chrsmrrs.com/graphkerneldatasets/PTC_MR.zip
      files:
        PTC_MR_A.txt: null
        PTC_MR_graph_indicator.txt: null
        PTC_MR_graph_labels.txt: null
        PTC_MR_node_labels.txt: null
        PTC_MR_edge_labels.txt: null
