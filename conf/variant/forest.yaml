# A random forest on fingerprints or features, as a control (Breiman 2001)
_target_: gnngrid.controls.Forest
trees: 500
least_leaf: 1  # the fewest training rows in a leaf
features: sqrt  # or the share of the features that each split tries
search:
  train.lr: null
  train.weight_decay: null
  model.dropout: null
  model.hidden: null
  variant.least_leaf: choice(1, 2, 5)
  variant.features: choice(sqrt, 0.05, 0.2)
