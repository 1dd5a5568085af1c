# OpenBLAS, which the BLAS tests compare Weft with. It also brings the Fortran runtime that Netlib's
# testers need. `make test` creates it in .deps/blas.
channels:
  - conda-forge
dependencies:
  - libopenblas=0.3.30
