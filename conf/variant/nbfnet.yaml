# Learns from the paths that start at a query's entity, and answers for new entities (Zhu et al. 2021)
_target_: gnngrid.variants.NBFNet
by_query: true  # a relation's vector depends on the query
search:
  variant.by_query: choice(true, false)
  model.layers: choice(3, 4, 5, 6)
  model.hidden: choice(16, 32, 64)
