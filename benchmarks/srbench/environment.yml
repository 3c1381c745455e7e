channels:
  - conda-forge
dependencies:
  - python=3.14
  - c-compiler
  - git
  - pip
