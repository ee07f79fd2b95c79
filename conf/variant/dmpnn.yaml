# Chemprop's messages between directed bonds (Yang et al. 2019)
_target_: gnngrid.variants.DMPNN
dropout: 0.0  # on the bonds' states, after each update
search:
  variant.dropout: choice(0.0, 0.1, 0.3)
  model.layers: choice(2, 3, 4, 5)
