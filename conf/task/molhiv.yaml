# @package _global_
# HIV inhibition (OGB, from MoleculeNet); scaffold split
defaults:
  - /kind: graph
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_ogb_molecules
    name: ogbg-molhiv
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [ogb/ogbg_molhiv]
      url: http://snap.stanford.edu/ogb/data/graphproppred/csv_mol_download/hiv.zip
      files:
        raw/edge.csv.gz: d279b2d408f553cdc6e8ff9712e8eb52ee8831e6f63d29431812e27bca119389
        raw/edge-feat.csv.gz: a59f5bcf890de811555f5d3819a96f713b4f8b6204801f286991c197afacf836
        raw/graph-label.csv.gz: 88f950d08c606556cca1c1ffef05229f46d64043ad7fa617e8938a3ae9779993
        raw/node-feat.csv.gz: 1e875d13c6442622d2b4f3763e7b0ef48cf2c769828b087ef0efe91c3bdb574b
        raw/num-edge-list.csv.gz: fa058f23514328fd69bc9c4c31fd8f5938c4ce18726855489d0c0e2dfeaddd37
        raw/num-node-list.csv.gz: e26f7e29de4a3985c7f47482838c62f870c90c4d01871c57bfeae1b8d993a24b
        split/scaffold/train.csv.gz: 9f1e46e77897b3de3d19452cbd47c312e2844a0ec664c1c9dc897c10d12e42f0
        split/scaffold/valid.csv.gz: eaf4d6b4630f9e689d2b203669674d0dc309673319e8ac32daa9e9ca90e2e1fa
        split/scaffold/test.csv.gz: 27485729d83edd6f47eb3b8daff69fdb32c9df6b36b17204ef87f8dc1a30eab1
