# @package _global_
# Mines on a 100 × 100 board (Platonov et al. 2023); ten splits
defaults:
  - /kind: node
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_heterophilous
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [heterophilous/minesweeper]
      url: https://github.com/yandex-research/heterophilous-graphs/raw/a431395582e929d88271309716bea4fe24ce6318/data/{file}
      files:
        minesweeper.npz: e664c8dacf1e8ac466c2c09ed4b237bd2c5541f47a6eae9c6092cb87f16412b3
model:
  layers: 5
  dropout: 0.2
train:
  epochs: 600
