# What builds libweft as WebAssembly, and the package around it. `make js` creates it in .deps/web.
channels:
  - conda-forge
dependencies:
  - zig=0.15.2
  - binaryen=121
  - nodejs=20.20.2
