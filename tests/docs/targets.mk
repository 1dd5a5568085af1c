# The manual's commands on tiny files, and its JavaScript. `make test` has the quick checks.
.PHONY: test-docs
test-docs: js $(PEERS_READY)
	@$(MAKE) --no-print-directory build TARGET="weft_command weft_cblas dxbc_assemble"
	WEFT=$(BUILD)/weft GALLIVM_PERF=nopt PYTHONPATH=tests/ocr \
	    "$(PEERS)/bin/python" -m pytest -q tests/docs/run_examples.py
