# DimeNet++: messages between edges, with their angles (Gasteiger et al. 2020)
_target_: gnngrid.variants.DimeNet
num_radial: 6
num_spherical: 7
basis_feats: 8
search:
  variant.num_radial: choice(4, 6, 8)
  model.layers: choice(2, 3, 4)
