# A part of the tests on Dawn and on wgpu-native 29. Lint sees only the default build's files, so
# theirs are linted too.
UNCHECKED_TESTS := device programs fusion sizes
CHECKED_TESTS := interop custom
UNITS_TESTS := tiles flash precision tuner
webgpu_tests = "$(TOOLS)/bin/ctest" --test-dir build-$(1) --output-on-failure -j $(JOBS) \
    --no-tests=error -FC kernels -R "^($$(echo $(2) | tr ' ' '|'))\$$"

.PHONY: test-webgpu
test-webgpu: $(PEERS_READY) $(DAWN_READY)
	@$(MAKE) --no-print-directory build-dawn build-wgpu-29 \
	    TARGET="$(addprefix test_,$(UNCHECKED_TESTS) $(CHECKED_TESTS))"
	@$(MAKE) --no-print-directory build-dawn TARGET="$(addprefix test_,$(UNITS_TESTS))"
	WEFT_UNCHECKED=1 $(call webgpu_tests,dawn,$(UNCHECKED_TESTS))
	WEFT_UNCHECKED=1 CMOCKA_TEST_FILTER='tensor_cores*' $(call webgpu_tests,dawn,$(UNITS_TESTS))
	$(call webgpu_tests,dawn,$(CHECKED_TESTS))
	$(call webgpu_tests,wgpu-29,$(UNCHECKED_TESTS) $(CHECKED_TESTS))
	"$(PEERS)/bin/clang-tidy" --quiet -p build-dawn src/device/webgpu/dawn.c
	"$(PEERS)/bin/clang-tidy" --quiet -p build-wgpu-29 src/device/webgpu/native.c
