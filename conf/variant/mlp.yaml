# The control that ignores edges
_target_: gnngrid.variants.MLP
bias: true
search:
  model.layers: choice(1, 2, 3, 4)
