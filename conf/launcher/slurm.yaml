# @package _global_
# One Slurm array, with a job for each run.
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    cpus_per_task: 2
    timeout_min: 240
    max_num_timeout: 100  # a job that times out is requeued this often, and resumes
