# @package _global_
# 10 functions of 15,535 peptides (Dwivedi et al. 2022); CC BY-NC 4.0, so not for commercial use
defaults:
  - /kind: graph
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_peptides
    table:
      _target_: gnngrid.tasks.data.Source
      folders: [lrgb/peptides-func]
      url: https://github.com/benfinkelshtein/CoGNN/raw/2494bd77a0eab6328af36b860aa2d61854f6f9e8/datasets/peptides-functional/raw/{file}
      files:
        peptide_multi_class_dataset.csv.gz: e314f7dfb1ac46ef83fe5f5aa4fe502ad4527da633b64e6b997cb0c452511de3
    split:
      _target_: gnngrid.tasks.data.Source
      folders: [lrgb/peptides-func]
      url: https://github.com/benfinkelshtein/CoGNN/raw/2494bd77a0eab6328af36b860aa2d61854f6f9e8/datasets/peptides-functional/{file}
      files:
        splits_random_stratified_peptide.pickle: 4573079852cce8867ad2d734c5dd22d77538bbe9f628223a8d4b3b531f6fffd0
model:
  hidden: 128
  dropout: 0.1
  residual: true
train:
  schedule: cosine
  warmup: 5
