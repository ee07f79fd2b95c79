# @package _global_
# 169,343 papers in 40 subjects (OGB); split by year
defaults:
  - /kind: node
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_ogb_nodes
    split_name: time
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [ogb/ogbn_arxiv]
      url: http://snap.stanford.edu/ogb/data/nodeproppred/arxiv.zip
      files:
        raw/edge.csv.gz: null
        raw/node-feat.csv.gz: null
        raw/node-label.csv.gz: null
        split/time/train.csv.gz: null
        split/time/valid.csv.gz: null
        split/time/test.csv.gz: null
model:
  hidden: 256
  layers: 3
  dropout: 0.5
  norm: batch
train:
  epochs: 500
