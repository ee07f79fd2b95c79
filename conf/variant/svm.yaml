# A support vector machine on fingerprints or features, as a control
_target_: gnngrid.controls.SVM
cost: 3.0  # of a training error; scikit-learn's C
sharpness: 1.0  # the kernel's γ, in units of 1 over the mean squared distance between training rows
search:
  train.lr: null
  train.weight_decay: null
  model.dropout: null
  model.hidden: null
  variant.cost: tag(log, interval(0.1, 100.0))
  variant.sharpness: tag(log, interval(0.1, 10.0))
