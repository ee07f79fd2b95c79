# GraphSAGE: a node's own state beside its neighbours' mean, maximum or LSTM (Hamilton et al. 2017)
_target_: gnngrid.variants.SAGE
aggregator: mean  # or max, or lstm
bias: true
search:
  variant.aggregator: choice(mean, max)
  model.layers: choice(2, 3, 4, 5)
