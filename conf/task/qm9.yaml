# @package _global_
# Atomisation energies of small molecules, in eV (Ramakrishnan et al. 2014); random splits
defaults:
  - /kind: energy
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_qm9
    whole:
      _target_: gnngrid.tasks.data.Source
      folders: [geometry/qm9]
      url: https://data.dgl.ai/dataset/{file}
      files:
        qm9_eV.npz: null
    # Used if it is there. It cannot be downloaded.
    subset:
      _target_: gnngrid.tasks.data.Source
      folders: [geometry/qm9]
      url: '{file}'
      files:
        qm9_20k.npz: 842d5c139ebedb49a6cff6c763dae079e4557f7f68faddd1b6e158c492ef0924
train:
  lr: 0.001
