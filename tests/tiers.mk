# The three tiers of tests, which share no test. TESTS is a regular expression that picks some.
.PHONY: test test-full test-published test-dependencies

QUICK_NEEDS := $(LAVAPIPE_READY) $(PEERS_READY) $(DAWN_READY) $(NETLIB) $(PDF_READY) \
    $(PARQUET_READY)
FULL_NEEDS := $(QUICK_NEEDS) $(WEB_READY) $(JS_READY) $(MPI_READY) $(FIREFOX_READY)
PUBLISHED_NEEDS := $(LAVAPIPE_READY) $(PEERS_READY) $(PUBLISHED_READY) $(ONNX_MODELS) $(PDF_READY) \
    $(DEPLOYED_MODELS)
test-dependencies: $(FULL_NEEDS) $(PUBLISHED_NEEDS)

CTEST = "$(TOOLS)/bin/ctest" --output-on-failure --no-tests=error -j $(JOBS) $(TESTS:%=-R '%')

# Most of the tests' time is lavapipe's compiling, which this halves.
test test-full test-published: export GALLIVM_PERF ?= nopt
test test-full test-published: export PATH := $(PATH):$(CURDIR)/.deps/pdf/bin
# To LeakSanitizer, a driver that has been unloaded seems to have leaked all its global state.
test: export VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING = 1
test: export LSAN_OPTIONS = suppressions="$(CURDIR)/tests/leaks.supp":print_suppressions=0

test: build $(QUICK_NEEDS)
	$(CTEST) --test-dir $(BUILD) --label-exclude 'full|published'

test-full: build $(FULL_NEEDS)
	@$(MAKE) --no-print-directory build TARGET=full_programs
	$(CTEST) --test-dir $(BUILD) --label-regex full

test-published: build $(PUBLISHED_NEEDS)
	$(CTEST) --test-dir $(BUILD) --label-regex published
