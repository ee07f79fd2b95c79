# A Gaussian process on molecules' count fingerprints and descriptors, as a control
_target_: gnngrid.controls.GaussianProcess
noise: 0.1  # the labels' variance, as a share of the kernel's
search:
  train.lr: null
  train.weight_decay: null
  model.dropout: null
  model.hidden: null
  variant.noise: tag(log, interval(0.01, 1.0))
