# Relational GCN: a linear map for each edge type (Schlichtkrull et al. 2018)
_target_: gnngrid.variants.RGCN
bases: null  # mix each relation's map from this many shared ones
blocks: 1  # diagonal blocks in each map
norm: relation  # divide by the in-edges of the same relation, by all of them (degree), or none
bias: true
search:
  variant.norm: choice(relation, degree)
  variant.blocks: choice(1, 2, 4)
  model.layers: choice(1, 2, 3)
