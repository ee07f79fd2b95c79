# The chemist's control: Morgan fingerprints into an MLP, for molecules
_target_: gnngrid.variants.Fingerprint
bias: true
search:
  model.layers: choice(1, 2, 3)
