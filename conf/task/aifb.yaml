# @package _global_
# Research groups of 176 people in an RDF graph of 45 relations (Bloehdorn & Sure 2007)
defaults:
  - /kind: node
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_rdf
    graph:
      _target_: gnngrid.tasks.data.Source
      folders: [kg/aifb]
      url: https://github.com/pbloem/gated-rgcn/raw/44d9324f9a6821fb12dcea98f669ed0aa6ab401b/data/aifb/{file}
      files:
        aifb_stripped.nt.gz: ba4191235456e09d8f12a2415f24273b8d7641ffee6001ca9340f02c04d77fea
    labels:
      _target_: gnngrid.tasks.data.Source
      folders: [kg/aifb]
      url: https://github.com/tkipf/relational-gcn/raw/4bec1341dd46b72bf482f7ed26c2dca4533577f6/rgcn/data/aifb/{file}
      files:
        trainingSet.tsv: 4960629668c6548215871321e4b6daaee24191f38f41ccfbc4de62016d18c5a7
        testSet.tsv: abe4a9e7c393164996d1fe7250d72ec1f1a7b350583f2dff5d880f60ec04b3b6
model:
  hidden: 16
  dropout: 0.0
train:
  epochs: 100
