# Continuous filters of the distances between atoms (Schütt et al. 2017)
_target_: gnngrid.variants.SchNet
num_gaussians: 25
search:
  variant.num_gaussians: choice(15, 25, 50)
  model.layers: choice(2, 3, 4, 6)
