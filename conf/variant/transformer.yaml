# Graph transformer: dot-product attention over neighbours or whole graphs
_target_: gnngrid.variants.Transformer
heads: 4
attention: neighbours  # or full
edges: bias  # or gate: how edge features enter the score
attention_dropout: 0.0
expansion: 2  # the MLP's hidden width, in multiples of the layer's; 0 leaves it out
search:
  variant.heads: choice(1, 2, 4, 8)
  variant.attention_dropout: choice(0.0, 0.2, 0.5)
  model.layers: choice(2, 3, 4)
