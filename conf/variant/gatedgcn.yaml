# A gate for each edge and feature, with edge states (Bresson & Laurent 2017)
_target_: gnngrid.variants.GatedGCN
search:
  model.layers: choice(2, 3, 4, 5)
