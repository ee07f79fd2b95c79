# Mean, maximum, minimum and spread of the neighbours, scaled by degree (Corso et al. 2020)
_target_: gnngrid.variants.PNA
mean_log_degree: 1.15  # the unit of ln(degree + 1); this is about that of molecules
simple: false  # true sends states as they are, and leaves out a node's own
search:
  model.layers: choice(2, 3, 4, 5)
