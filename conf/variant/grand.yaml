# Drops nodes at random and mixes many hops, for few labels (Feng et al. 2020)
_target_: gnngrid.variants.GRAND
hops: 8
node_dropout: 0.5
mixed_dropout: 0.0  # on the mixed features. This and batch_norm send the input at its full width, which is slow
batch_norm: false  # before that dropout
search:
  variant.hops: choice(2, 4, 8, 12)
  variant.node_dropout: choice(0.2, 0.5, 0.7)
