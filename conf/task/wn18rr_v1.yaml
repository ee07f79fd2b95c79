# @package _global_
# A part of WordNet, tested on another part with other entities (Teru et al. 2020)
defaults:
  - /kind: link
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_inductive_triples
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [kg/grail/WN18RR_v1]
      url: https://github.com/kkteru/grail/raw/2a3dffa719518e7e6250e355a2fb37cd932de91e/data/WN18RR_v1/{file}
      files:
        train.txt: 4cc72d4fdcc8206e208e1f59f3c778be5de4a68cfe76776d15245b0d2c08d396
        valid.txt: 5cebd29da8ada35ac73b6875329884cdf83943ddea454e9f70cc43b423ea479b
        test.txt: f1cb44e999e2540a0a614f4bb710c7f82a9304432ff37ce282749b56c66d0d20
    test_source:
      _target_: gnngrid.tasks.data.Source
      folders: [kg/grail/WN18RR_v1_ind]
      url: https://github.com/kkteru/grail/raw/2a3dffa719518e7e6250e355a2fb37cd932de91e/data/WN18RR_v1_ind/{file}
      files:
        train.txt: 7d1b73c5994e9aa816b34e33ee10707656803ba6b8a0f6066cae7ddc04f87553
        valid.txt: cfa28b9d75dbab17ea82a9443a5bf8acb738e60267cc63f8a221b38967e1d238
        test.txt: 6df8c00a2e0cf1a4b484ac638c081198926fcbc411ce2e12ccc79d432eead269
