# The sweeps that are too slow for `make test`.
.PHONY: test-faults
test-faults:
	@$(MAKE) --no-print-directory build TARGET="test_faults_engine_host test_faults_engine_device"
	$(BUILD)/tests/faults/test_faults_engine_host slow
	$(BUILD)/tests/faults/test_faults_engine_device slow
