# @package _global_
# A part of Freebase, tested on another part with other entities (Teru et al. 2020)
defaults:
  - /kind: link
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_inductive_triples
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [kg/grail/fb237_v1]
      url: https://github.com/kkteru/grail/raw/2a3dffa719518e7e6250e355a2fb37cd932de91e/data/fb237_v1/{file}
      files:
        train.txt: 74ef3120fe38a22e5131064d23108b88a8d339496057fa8467d80dcda8f1cec1
        valid.txt: d4c2698d7dc36c0dc39ffb3d810caeafe530d779bf9f6451fac2027f41c2ff6d
        test.txt: 130534f98bc3b9621bc866035098b132091e8bc749fbad327b5978f3d47f49f7
    test_source:
      _target_: gnngrid.tasks.data.Source
      folders: [kg/grail/fb237_v1_ind]
      url: https://github.com/kkteru/grail/raw/2a3dffa719518e7e6250e355a2fb37cd932de91e/data/fb237_v1_ind/{file}
      files:
        train.txt: 049829f7047ecf0e0bff0769efca31bc7f811f760c4ffcb20a5680f789b00c61
        valid.txt: ac817123c4177ef46b08a3802380a355282b99d4283c43474c9dd91c082107dd
        test.txt: c79d39372be30a3864cfe5094b3022f38b57d88c351dbbfa2d9e7f3368ac23aa
