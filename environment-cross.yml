# What compiles Weft for other systems. `make dist-windows` creates it in .deps/cross.
channels:
  - conda-forge
dependencies:
  - clang=21.1.8
  - lld=21.1.8
  - llvm-tools=21.1.8
