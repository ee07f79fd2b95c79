# @package _global_
# The Ray cluster that RAY_ADDRESS names or this machine is in; else one that Ray starts here.
defaults:
  - override /hydra/launcher: ray

hydra:
  launcher:
    ray:
      init:
        object_store_memory: null  # the launcher's own value is refused by a running cluster
      remote:
        num_cpus: 1
        num_gpus: 0
        max_retries: 0  # gnngrid records a worker's death itself
