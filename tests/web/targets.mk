.PHONY: js-cases test-js test-playground
js-cases: $(WEB_READY) $(JS_READY)
	@$(MAKE) --no-print-directory -C js -j $(JOBS) cases

# The package under Node and in Chromium, and its tarball. Dawn finds lavapipe through the Vulkan
# loader among the dependencies. Lavapipe compiles twice as fast when it does not optimise.
test-js: js $(PEERS_READY)
	@$(MAKE) --no-print-directory build TARGET="weft_command dxbc_assemble"
	cd js && PATH="$(CURDIR)/.deps/web/bin:$$PATH" LD_LIBRARY_PATH="$(TOOLS)/lib" \
	    GALLIVM_PERF=nopt WEFT_BUILD=$(BUILD) node --test --test-reporter=spec \
	    --test-concurrency=$(JOBS) --test-timeout=600000 $(or $(TESTS:%=test/%.test.mjs),test/*.test.mjs)

# One browser at a time, since SwiftShader takes every core.
test-playground: playground $(PEERS_READY)
	@$(MAKE) --no-print-directory build TARGET="weft_command dxbc_assemble"
	WEFT_BUILD=$(BUILD) .deps/web/bin/node --test --test-reporter=spec --test-concurrency=1 \
	    $(or $(TESTS:%=js/playground/test/%.test.mjs),js/playground/test/*.test.mjs)
