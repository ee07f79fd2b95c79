# @package _global_
task:
  _target_: gnngrid.tasks.LinkPrediction
  batch_size: 512  # triples; each is asked both ways
  negatives: null  # wrong answers sampled for each batch; null takes all entities
  decoder: distmult  # or complex, transe, rotate, or one of your own: see docs/extending.md
  reciprocal: true  # a relation read backwards has a decoder vector of its own
  hide_targets: true  # the triples that a step predicts carry no messages in that step
  decoder_dropout: 0.2
  loss: softmax  # binary: `negatives` of its own for each query. multilabel: batches of queries, with all answers
  label_smoothing: 0.0  # for multilabel
  penalty: 0.0  # on the mean squares of the entities' states and the relations' vectors
  n3: 0.0  # a penalty on the cubed moduli of each triple's three vectors
  relation_loss: 0.0  # the weight of predicting a triple's relation from its ends
  message_share: null  # a step's only messages are this share of its own triples
  laplacian: 0  # Laplacian eigenvectors added to the input
  random_walk: 0  # steps whose chance of a walk's return is added to the input
model:
  hidden: 128
  layers: 1
  final_activation: false
  residual: true
train:
  lr: 0.01
