# @package _global_
# Several processes on this machine, which share out its cores and GPUs.
defaults:
  - override /hydra/launcher: joblib

hydra:
  launcher:
    n_jobs: -1  # one for each core
    batch_size: 1
