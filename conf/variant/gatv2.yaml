# Attention whose ranking of neighbours depends on the listener (Brody et al. 2022)
_target_: gnngrid.variants.GATv2
heads: 4
concat: true  # false averages the heads
attention_dropout: 0.0
negative_slope: 0.2
bias: true
search:
  variant.heads: choice(1, 2, 4, 8)
  variant.attention_dropout: choice(0.0, 0.3, 0.6)
  model.layers: choice(2, 3, 4, 5)
