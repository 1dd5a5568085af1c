# The real SmolLM2 in the playground. On a CPU it takes minutes, so it is in no tier.
.PHONY: test-playground-smollm2
test-playground-smollm2: playground products
	cd js && WEFT_BUILD="$(BUILD)" ../.deps/web/bin/node --test --test-reporter=spec \
	    playground/test/smollm2.mjs
