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
  - openai=2.29.0
  - jsonschema=4.26.0
  - prometheus_client=0.26.0
  - pip=26.2.1
  # What conda-forge lacks for this Python, each with what it needs.
  - pip:
      - onnx==1.22.0
      - onnxruntime==1.26.0
      - ml_dtypes==0.7.0
      - protobuf==7.37.1
      - flatbuffers==26.12.11
      - gguf==0.19.0
      - trl==1.21.0
      - datasets==5.2.0
      - annotated-doc==0.0.7
      - dill==0.4.1
      - markdown-it-py==4.4.0
      - mdurl==0.1.2
      - multiprocess==0.70.19
      - pandas==3.1.2
      - pyarrow==27.0.0
      - python-dateutil==4.0.0
      - rich==15.0.0
      - shellingham==1.5.4
      - typer==0.31.1
      - tzdata==2026.6
      - xxhash==4.1.0
