# @package _global_
# 12 toxicity assays (OGB, from MoleculeNet); scaffold split
defaults:
  - /kind: graph
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_ogb_molecules
    name: ogbg-moltox21
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [ogb/ogbg_moltox21, ogb/rebuilt/ogbg_moltox21]
      url: http://snap.stanford.edu/ogb/data/graphproppred/csv_mol_download/tox21.zip
      files:
        raw/edge.csv.gz: null
        raw/edge-feat.csv.gz: null
        raw/graph-label.csv.gz: null
        raw/node-feat.csv.gz: null
        raw/num-edge-list.csv.gz: null
        raw/num-node-list.csv.gz: null
        split/scaffold/train.csv.gz: null
        split/scaffold/valid.csv.gz: null
        split/scaffold/test.csv.gz: null
