# conda env create -f environment.yml && conda activate kgzl
name: kgzl
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11  # the newest for which PyPI has a working DGL
  - pip
  - pip:
      - -e .[dev]
