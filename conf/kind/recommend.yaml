# @package _global_
task:
  _target_: gnngrid.tasks.Recommendation
  batch_size: 4096  # related pairs; each is asked both ways
  negatives: 500  # items sampled for each batch
  hide_targets: true  # the pairs that a step predicts carry no messages in that step
  loss: softmax  # or margin
  temperature: 0.1  # divides the cosines, for softmax
  margin: 0.2
  hard_negatives: 6  # for margin: one more for each query in each epoch, up to this many
  laplacian: 0  # Laplacian eigenvectors added to the input
  random_walk: 0  # steps whose chance of a walk's return is added to the input
model:
  embed: true
  norm: layer
  residual: true
train:
  epochs: 15
  eval_every: 3
  lr: 0.01
  schedule: cosine
