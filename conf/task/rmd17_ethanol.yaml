# @package _global_
# Forces on ethanol's atoms, in eV/Å (Christensen & von Lilienfeld 2020); a sample of rMD17
defaults:
  - /kind: energy
  - _self_

task:
  batch_size: 10
  data:
    _target_: gnngrid.tasks.data.read_xyz
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [geometry/rmd17_ethanol]
      url: https://github.com/davkovacs/BOTNet-datasets/raw/29e6d467317e4b5967b7ea5cbee54de953fa0d45/dataset_ethanol/{file}
      files:
        train.xyz: a26a16d8910581fa321fedc3bd3dfe31f2460e8cbfdc7a8f65243f4fd7250dd0
        test_MD.xyz: b8726933d5b9083989d8e3cc7013c18e0950cf0cbc6f6cd570fdb9759001031c
