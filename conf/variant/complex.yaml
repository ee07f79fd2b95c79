# The control for knowledge graphs: ComplEx with the N3 penalty and relation prediction, and no layers
_target_: gnngrid.variants.Complex
search:
  task.n3: tag(log, interval(0.001, 0.2))
  task.relation_loss: choice(0.0, 0.25, 1.0, 4.0)
  model.dropout: null
