# Continuous filters of the distances between atoms (Schütt et al. 2017)
_target_: gnngrid.variants.SchNet
num_gaussians: 25
