# Pools the nodes that random walks visit most (Ying et al. 2018)
_target_: gnngrid.variants.PinSAGE
neighbours: 10
walks: 32
walk_length: 2
normalize: false  # scale each layer's output to length 1
search:
  variant.neighbours: choice(5, 10, 20)
  model.layers: choice(1, 2, 3)
