# Graph isomorphism network: an MLP of the plain sum (Xu et al. 2019)
_target_: gnngrid.variants.GIN
learn_eps: true
expansion: 1  # the MLP's hidden width, in multiples of the layer's
batch_norm: true  # inside the MLP
search:
  variant.learn_eps: choice(true, false)
  variant.expansion: choice(1, 2)
  model.layers: choice(2, 3, 4, 5)
