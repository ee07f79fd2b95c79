# Chebyshev polynomials of the Laplacian (Defferrard et al. 2016)
_target_: gnngrid.variants.ChebNet
order: 2  # the highest power, and so the hops that a layer reaches
lambda_max: 2.0
bias: true
search:
  variant.order: choice(1, 2, 3, 4)
  model.layers: choice(1, 2, 3)
