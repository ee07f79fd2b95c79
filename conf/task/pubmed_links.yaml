# @package _global_
# Which of 19,717 papers cite each other (Namata et al. 2012); ten random splits
defaults:
  - /kind: plain_link
  - _self_

task:
  metric: hits@100
  data:
    _target_: gnngrid.tasks.data.read_planetoid_links
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [planetoid/pubmed]
      url: https://github.com/kimiyoung/planetoid/raw/af6abf468a772cc055bec88c52e4d6f51b7c37e3/data/{file}
      files:
        ind.pubmed.allx: 508e538e2abdccdd54c4d3e9f49d638b4af7107d85845f66ddea5a5152658b7e
        ind.pubmed.ally: 0c37bbe3b5014ec365e9d393cf4791925e5ed94fb194305d74f064a8d7b50f0e
        ind.pubmed.graph: 5b89f0036ca22909471f1e6558eb42fa06e0c730a577bde5b058b40638f81dc9
        ind.pubmed.test.index: b101d421688bbaecbd82e8a18f1e282378d6830f3a37666f28ebc47f844341b5
        ind.pubmed.tx: 4eb5f5d0f30f26497eb0ac6ac9719d09c67e284f1ed0385c93f3ef27a671da3d
        ind.pubmed.ty: ee2e0d4819d9fbcc403689c3bf2e49face401b605932f093bc58ab6461130fdd
        ind.pubmed.y: e6c807633307a07ed659249006536a147c7999c797f11a2560752990181b41b3
model:
  input_dropout: 0.6
