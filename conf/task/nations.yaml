# @package _global_
# 14 countries, 55 relations (Rummel 1999)
defaults:
  - /kind: link
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_triples
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [kg/nations]
      url: https://github.com/TimDettmers/ConvE/raw/f3c0eb286025410fa5b4c04696c918264163d0ca/nations.tar.gz
      files:
        train.txt: 0830fa9da8e5bba2ccdaa45b7bdc9130451ba66b09ff2708f35fccaf82473e57
        valid.txt: 2b337a62e51a2f45c283eac98a70d21b7e0e102136be1539b2a52c652a7b0530
        test.txt: 3971085165b47b6aeaec68058c6d8d98b3005e929db81268410b95ae4db770ab
