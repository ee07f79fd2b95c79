# GCN without activations: smoothed features and a linear map (Wu et al. 2019)
_target_: gnngrid.variants.SGC
hops: 2
bias: true
search:
  variant.hops: choice(1, 2, 3, 5, 8)
