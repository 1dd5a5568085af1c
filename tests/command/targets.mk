# Tuning, LoRA, scores and every family of models against Transformers and PEFT.
.PHONY: test-tuning
test-tuning: build $(PEERS_READY)
	WEFT=$(BUILD)/weft "$(PEERS)/bin/python" -m pytest -q -s tests/command/tuning.py \
	    tests/command/families.py
