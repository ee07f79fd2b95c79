# Graph convolution: a sum over neighbours, weighted by degrees (Kipf & Welling 2017)
_target_: gnngrid.variants.GCN
norm: symmetric  # or mean, or none for the plain sum
self_loops: true
bias: true
search:
  variant.norm: choice(symmetric, mean)
  model.layers: choice(2, 3, 4, 5)
