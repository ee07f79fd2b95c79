# The control that ignores features: training labels spread along the edges (Zhou et al. 2003)
_target_: gnngrid.controls.LabelPropagation
hops: 50
alpha: 0.9  # the neighbours' share at each hop
search:
  train.lr: null
  train.weight_decay: null
  model.dropout: null
  model.hidden: null
  variant.hops: choice(2, 5, 20, 50)
  variant.alpha: choice(0.3, 0.5, 0.7, 0.9, 0.99)
