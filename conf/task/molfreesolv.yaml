# @package _global_
# Hydration free energy (OGB, from MoleculeNet); scaffold split
defaults:
  - /kind: graph
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_ogb_molecules
    name: ogbg-molfreesolv
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [ogb/ogbg_molfreesolv]
      url: http://snap.stanford.edu/ogb/data/graphproppred/csv_mol_download/freesolv.zip
      files:
        raw/edge.csv.gz: adafd5b17b4d744d165993e47b1c4b9594ab15b443d4b06914b556ce8068b981
        raw/edge-feat.csv.gz: 4452afab3488e10c904273869772d56dbe8999d05f59c295c5da771b243b08d6
        raw/graph-label.csv.gz: 70f2a5492e15e12efd8232e77de4bcc424a8592ebb59512df511c80047aa5dff
        raw/node-feat.csv.gz: 27bbc31354d94d402d5d3b4036192a0f8dd0cd522cf4ceb579b451e7e3b58098
        raw/num-edge-list.csv.gz: e33e4a165783062b81f2d163907153f7cc19e6fc177b8039873b11f094d713c2
        raw/num-node-list.csv.gz: ea4163f5cf6745a8f18f270fea7a492765057a8eafb1f54300a2febafb353df9
        split/scaffold/train.csv.gz: 6fbefde21d5380762445203528e5d8f4cee22b2ca57c40047a679c5528f48e83
        split/scaffold/valid.csv.gz: b5c18ff6c6974d6da6f3567ba4eebc9c66f5670b93ea12e0a7bb4f6b82c16bda
        split/scaffold/test.csv.gz: 03bd483c8c2b4997aa560dd9e2c201faacb1768fb6411df7cfc5b96959e73a6d
