# From the checkout's root: conda env create -f environment.yml && conda run -n gnngrid gnngrid install-dgl
name: gnngrid
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .
