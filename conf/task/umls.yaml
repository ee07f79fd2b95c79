# @package _global_
# Medical concepts: 135 entities, 46 relations (McCray 2003)
defaults:
  - /kind: link
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_triples
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [kg/umls]
      url: https://github.com/TimDettmers/ConvE/raw/f3c0eb286025410fa5b4c04696c918264163d0ca/umls.tar.gz
      files:
        train.txt: 873ef4925516b83e7f6f8cc02b4be51d848828710a7f65a956f0ac4a9e452f35
        valid.txt: 025c98f8a4891e2a6582ec5b40ee0d904031edad9c52554522f4b7904820c98e
        test.txt: a7eb529a3d2810fcc96341ccc97c625a5e202f8389673aa6bd317eeebbb79014
