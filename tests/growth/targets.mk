# How time and memory grow with the job. TESTS picks tests, as pytest's -k does.
.PHONY: test-growth
test-growth: $(PEERS_READY)
	@$(MAKE) --no-print-directory build TARGET="weft_command growth_programs"
	WEFT_BUILD=$(BUILD) "$(PEERS)/bin/python" -m pytest -q -s -rs tests/growth \
	    $(if $(TESTS),-k '$(TESTS)')
