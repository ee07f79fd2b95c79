# Heterogeneous graph transformer: attention with maps for each type of nodes and edges (Hu et al. 2020)
_target_: gnngrid.variants.HGT
heads: 4
dropout: 0.0  # on what a node has heard, before the gate
search:
  variant.heads: choice(1, 2, 4, 8)
  model.layers: choice(2, 3, 4)
