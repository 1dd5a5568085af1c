# The Python package. scripts/hook.py does the work, here with the libraries that are built already.
.PHONY: wheel lint-python
PYTHON ?= python3

wheel: products
	rm -rf $(BUILD)/wheel
	WEFT_BUILD="$(abspath $(BUILD))" CMAKE="$(TOOLS)/bin/cmake" \
	    "$(PYTHON)" -m pip wheel --quiet --no-deps --wheel-dir $(BUILD)/wheel .
	@echo "The wheel is" $(BUILD)/wheel/*.whl

lint: lint-python
lint-python: $(PEERS_READY)
	"$(PEERS)/bin/python" python/scripts/generate.py
	"$(PEERS)/bin/mypy" python/weft python/scripts/*.py
