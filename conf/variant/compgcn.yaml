# Composes neighbours with learned relation states (Vashishth et al. 2020)
_target_: gnngrid.variants.CompGCN
composition: multiply  # or subtract, or correlate
search:
  variant.composition: choice(multiply, subtract, correlate)
  model.layers: choice(1, 2, 3)
