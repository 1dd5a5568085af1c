# The MPI of `make mpi`, which creates it in .deps/mpi.
channels:
  - conda-forge
dependencies:
  - mpich=5.0.2
