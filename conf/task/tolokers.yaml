# @package _global_
# Which of 11,758 crowd workers were banned (Platonov et al. 2023); ten splits
defaults:
  - /kind: node
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_heterophilous
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [heterophilous/tolokers]
      url: https://github.com/yandex-research/heterophilous-graphs/raw/a431395582e929d88271309716bea4fe24ce6318/data/{file}
      files:
        tolokers.npz: dacf3ac94cec53d03cd2adb5255c08b33dee1656c33ca8164a464bd9450a1667
model:
  layers: 3
  dropout: 0.2
