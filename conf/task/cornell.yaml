# @package _global_
# 183 university web pages (Pei et al. 2020); ten splits
defaults:
  - /kind: node
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_heterophilous
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [heterophilous/cornell]
      url: https://github.com/yandex-research/heterophilous-graphs/raw/a431395582e929d88271309716bea4fe24ce6318/data/{file}
      files:
        cornell.npz: 684c54ba3daa13b0ba1f04a3d6dd1b1175c1ae9bdeb982851fd4ff96d3aac298
model:
  input_dropout: 0.5
  dropout: 0.5
