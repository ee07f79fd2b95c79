# Graph attention: a sum over neighbours with learned weights (Veličković et al. 2018)
_target_: gnngrid.variants.GAT
heads: 4
concat: true  # false averages the heads
attention_dropout: 0.0
input_dropout: 0.0  # drawn anew for each head
value_dropout: 0.0  # on the projected states that are summed
negative_slope: 0.2
temperature: 1.0  # divides the scores; a high one gives the plain mean
bias: true
search:
  variant.heads: choice(1, 2, 4, 8)
  variant.attention_dropout: choice(0.0, 0.3, 0.6)
  model.layers: choice(2, 3, 4, 5)
