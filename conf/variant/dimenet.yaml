# DimeNet++: messages between edges, with their angles (Gasteiger et al. 2020)
_target_: gnngrid.variants.DimeNet
num_radial: 6
num_spherical: 7
basis_feats: 8
