# Chebyshev polynomials of the Laplacian (Defferrard et al. 2016)
_target_: gnngrid.variants.ChebNet
order: 2  # the highest power, and so the hops that a layer reaches
lambda_max: 2.0
bias: true
