# Separate weights for incoming and outgoing edges (Rossi et al. 2023)
_target_: gnngrid.variants.DirGNN
alpha: 0.5  # the share of the outgoing edges
norm: mean  # or symmetric, or none for the plain sum
search:
  variant.alpha: choice(0.0, 0.5, 1.0)
  variant.norm: choice(mean, symmetric)
  model.layers: choice(2, 3, 4, 5)
