# Predicts, then propagates by personalised PageRank (Gasteiger et al. 2019)
_target_: gnngrid.variants.APPNP
hops: 10
alpha: 0.1  # the chance of a return to the start
weight_dropout: 0.0  # on the edges' weights, at each hop
bias: true
search:
  variant.hops: choice(2, 5, 10, 20)
  variant.alpha: choice(0.05, 0.1, 0.2, 0.5)
