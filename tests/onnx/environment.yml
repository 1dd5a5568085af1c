# ONNX's own node tests, and ONNX Runtime, which whole models are compared with. `make test-onnx`
# creates it in .deps/onnx. This onnx is built for an older Python than environment-test.yml has.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - onnx=1.22.0
  - onnxruntime=1.26.0=*_cpu
  - numpy=2.4.6
  - pytest=9.1.1
