# The peers that the tests compare Weft with, and the linters. `make test` creates it in
# .deps/test; the demo does not need it.
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch-cpu=2.14.1
  - numpy=2.5.4
  - safetensors=0.7.0
  - tokenizers=0.22.2
  - transformers=5.9.0
  - peft=0.18.1
  - pillow=12.3.0
  - pytest=9.1.1
  - nodejs=26.10.0
  - vulkan-validation-layers=1.4.341
  - clang-format=21.1.8
  - clang-tools=21.1.8
  - clang=21.1.8
  - compiler-rt=21.1.8
  - ruff=0.16.9
  - mypy=1.20.0
