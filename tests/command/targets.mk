# Tuning, LoRA and scores against Transformers and PEFT.
.PHONY: test-tuning
test-tuning: build $(PEERS_READY)
	WEFT=$(BUILD)/weft "$(PEERS)/bin/python" -m pytest -q -s tests/command/tuning.py
