# A local layer beside attention over the whole graph (Rampášek et al. 2022)
_target_: gnngrid.variants.GPS
local: gin  # gcn, sage, gat, gatedgcn or pna; or any layer, as {_target_: CLASS, _partial_: true}
heads: 4
dropout: 0.0
attention_dropout: 0.0
search:
  variant.local: choice(gcn, gin, gatedgcn)
  variant.dropout: choice(0.0, 0.1, 0.3)
  model.layers: choice(2, 3, 4)
