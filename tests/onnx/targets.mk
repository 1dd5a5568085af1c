# ONNX's own node tests, and whole models beside ONNX Runtime.
.PHONY: test-onnx
test-onnx: export WEFT_BUILD = $(BUILD)
test-onnx: build $(ONNX_READY) $(ONNX_MODELS)
	.deps/onnx/bin/python tests/onnx/node_tests.py
	.deps/onnx/bin/python -m pytest -qs tests/onnx/published_models.py
