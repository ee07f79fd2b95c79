# GCN with an initial residual and an identity map, for deep stacks (Chen et al. 2020)
_target_: gnngrid.variants.GCNII
alpha: 0.1  # the initial state's share
lam: 0.5  # layer l applies its weights with the share ln(1 + lam / l)
search:
  variant.alpha: choice(0.1, 0.2, 0.5)
  variant.lam: choice(0.5, 1.0, 1.5)
  model.layers: choice(4, 8, 16, 32)
