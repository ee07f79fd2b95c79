# @package _global_
# WordNet: 40,943 entities, 11 relations (Dettmers et al. 2018)
defaults:
  - /kind: link
  - /recipe: large_knowledge_graph
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_triples
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [kg/WN18RR]
      url: https://github.com/TimDettmers/ConvE/raw/f3c0eb286025410fa5b4c04696c918264163d0ca/WN18RR.tar.gz
      files:
        train.txt: 038612e783c215ee5f3ca9fbfca27b8d0739be1028fe4ee7c174aecf0b83d5df
        valid.txt: 453ce7202afa58094a04d2b1560ee2b02660f1c260b32ce6651c8ccedd1028ab
        test.txt: 0383bceaaa1096cf3c03ec021ed0048068e2355dbfc0239b292cefdac821cec5
