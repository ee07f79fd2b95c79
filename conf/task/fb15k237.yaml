# @package _global_
# Freebase: 14,541 entities, 237 relations (Toutanova & Chen 2015)
defaults:
  - /kind: link
  - /recipe: large_knowledge_graph
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_triples
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [kg/FB15k-237]
      url: https://github.com/TimDettmers/ConvE/raw/f3c0eb286025410fa5b4c04696c918264163d0ca/FB15k-237.tar.gz
      files:
        train.txt: 6e4c2782169af21e9743f3b1d200886f5d595bf6bc504ec1351720949c5cdfae
        valid.txt: cf6309010852f6a8d47a45df830a426415d1ee6f7a3970a8376ff1fb81db4a5c
        test.txt: 5711cf41623ceb4eacc50eb6108a3ca6565c7492e3caaf82a3e355cc660d1574
