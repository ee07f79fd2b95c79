# Gated graph network: a GRU step, repeated with the same weights (Li et al. 2016)
_target_: gnngrid.variants.GGNN
blocks: 1  # diagonal blocks in each relation's map
search:
  model.layers: choice(2, 3, 4, 6)
