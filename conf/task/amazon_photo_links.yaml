# @package _global_
# Which of 7,650 products are bought together (Shchur et al. 2018); random splits
defaults:
  - /kind: recommend
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_gnn_benchmark_links
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [gnn_benchmark/amazon_photo]
      url: https://github.com/shchur/gnn-benchmark/raw/master/data/npz/{file}
      files:
        amazon_electronics_photo.npz: null
