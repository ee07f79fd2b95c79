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
        runtime_env:
          env_vars:
            RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO: "1"  # hide the GPUs from a run that was given none
        max_retries: 0  # gnngrid records a worker's death itself
