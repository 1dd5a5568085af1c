# libFuzzer on Weft's parsers, one after another, under ASan and UBSan. What a run learns stays in
# build-fuzz/tests/fuzz/NAME/corpus for the next, and an input that fails is left beside it.
FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600

# An input has 16 KiB at most, and must not take 10 seconds, 2 GiB in all or 256 MiB at once.
FUZZ_CAPS := -max_len=16384 -timeout=10 -rss_limit_mb=2048 -malloc_limit_mb=256

FUZZ_BUILD := -DCMAKE_C_COMPILER='$(PEERS)/bin/clang' -DWEFT_SANITIZE=ON -DWEFT_LIBFUZZER=ON \
    -DCMAKE_C_FLAGS=-fsanitize=fuzzer-no-link \
    -DCMAKE_C_FLAGS_RELWITHDEBINFO='-O1 -gline-tables-only'

.PHONY: fuzz
fuzz: $(FUZZ:%=fuzz-%)

# Making seeds may open a device, and clang's short stacks hide lavapipe's leaks from leaks.supp.
fuzz-%: $(PEERS_READY) $(LAVAPIPE_READY)
	@$(MAKE) --no-print-directory build BUILD=build-fuzz TARGET=fuzz_$* \
	    CMAKE_FLAGS="$(FUZZ_BUILD) $(CMAKE_FLAGS)"
	ASAN_OPTIONS=detect_leaks=0 "$(TOOLS)/bin/ctest" --test-dir build-fuzz --output-on-failure \
	    --no-tests=error -R '^fuzz_$*_seeds$$'
	cd build-fuzz/tests/fuzz/$* && mkdir -p corpus && ../fuzz_$* $(FUZZ_CAPS) \
	    -max_total_time=$(FUZZ_SECONDS) -print_final_stats=1 \
	    $(patsubst %,-dict="$(CURDIR)/%",$(wildcard tests/fuzz/$*.dict)) $(FUZZ_FLAGS) \
	    corpus seeds $(patsubst %,"$(CURDIR)/%",$(wildcard tests/fuzz/finds/$*))
