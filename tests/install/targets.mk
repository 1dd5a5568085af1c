# Weft as its users get it: installed, unpacked, fetched, in parts, and for other systems.
# TESTS picks tests, as pytest's -k does.
.PHONY: test-install
test-install: dist $(PEERS_READY) $(WEB_READY)
	WEFT_BUILD=$(BUILD) "$(PEERS)/bin/python" -m pytest -q tests/install $(TESTS:%=-k '%')
