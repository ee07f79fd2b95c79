# @package _global_
# 7,650 products in 8 categories, joined if bought together (Shchur et al. 2018); random splits
defaults:
  - /kind: node
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_gnn_benchmark
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [gnn_benchmark/amazon_photo]
      url: https://github.com/shchur/gnn-benchmark/raw/master/data/npz/{file}
      files:
        amazon_electronics_photo.npz: null
model:
  input_dropout: 0.5
  dropout: 0.5
