# An edge network that makes a matrix of each edge's features (Gilmer et al. 2017)
_target_: gnngrid.variants.MPNN
edge_hidden: 8  # hidden units of the edge network
search:
  variant.edge_hidden: choice(4, 8, 16)
  model.layers: choice(2, 3, 4)
