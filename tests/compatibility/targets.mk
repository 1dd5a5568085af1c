# Adds what is new in the public interface to tests/compatibility/lists. It removes nothing.
.PHONY: record-interface
record-interface: products $(PEERS_READY)
	"$(PEERS)/bin/python" tests/compatibility/interface.py $(BUILD)
