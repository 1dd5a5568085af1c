# NumPy and SciPy on OpenBLAS, with their own tests. `make test-linalg` creates it in .deps/linalg.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - numpy=2.5.4
  - scipy-tests=1.16.3
  - libblas=*=*openblas
