# @package _global_
# 890 Wikipedia pages, without the duplicates (Platonov et al. 2023); ten splits
defaults:
  - /kind: node
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_heterophilous
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [heterophilous/chameleon_filtered]
      url: https://github.com/yandex-research/heterophilous-graphs/raw/a431395582e929d88271309716bea4fe24ce6318/data/{file}
      files:
        chameleon_filtered.npz: bf46f07e1fb5249280447e5fe3100f3e82fc4b93ad1e13ffcfdec924b6ac0bb5
model:
  input_dropout: 0.5
  dropout: 0.5
