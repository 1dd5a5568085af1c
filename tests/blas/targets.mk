# The suites that others wrote for a BLAS, whole, with libweft_cblas.so preloaded. They take too long
# for CI. `make -j 2 -k test-linalg` runs all, and each name in LINALG_SUITES is a target too.
LINALG_READY := $(call stamp,.deps/linalg,tests/blas/environment.yml)
$(LINALG_READY):
	scripts/setup.sh "$(CURDIR)/$(@D)" tests/blas/environment.yml
	touch $@

BLAS_TESTERS := $(foreach kind,s d c z,$(foreach level,1 2 3,x$(kind)cblat$(level) xblat$(level)$(kind)))
# xlintstrfs is left out, since OpenBLAS alone fails one of its cases.
LAPACK_TESTERS := $(addprefix xlintst,s d c z ds zc rfd rfc rfz)
LINALG_SUITES := $(BLAS_TESTERS:%=netlib-%) $(LAPACK_TESTERS:%=lapack-%) \
    linalg-numpy linalg-scipy forked-numpy forked-scipy forced-numpy

.PHONY: test-linalg linalg-libraries
test-linalg: $(LINALG_SUITES)

linalg-libraries: $(LAVAPIPE_READY) $(PEERS_READY) $(NETLIB)
	@$(MAKE) --no-print-directory build TARGET="weft_cblas no_blas"

CBLAS_LIBRARY = $(abspath $(BUILD))/libweft_cblas.so
RUN_NETLIB = WEFT_TEST_NETLIB=full WEFT_DEVICE=wgsl "$(PEERS)/bin/python" tests/blas/run_netlib.py
netlib-%: linalg-libraries
	$(RUN_NETLIB) .deps/netlib/$* "$(CBLAS_LIBRARY)" $(BUILD)/tests/blas "$(TOOLS)/lib"
lapack-%: linalg-libraries
	$(RUN_NETLIB) .deps/netlib/lapack/$* "$(CBLAS_LIBRARY)" $(BUILD)/tests/blas/openblas "$(TOOLS)/lib"

PRELOADED_PYTHON = LD_PRELOAD="$(CBLAS_LIBRARY)" WEFT_DEVICE=wgsl .deps/linalg/bin/python
THEIR_TESTS = -q -c /dev/null -p no:cacheprovider -m "not slow" --pyargs $*.linalg
linalg-%: linalg-libraries $(LINALG_READY)
	$(PRELOADED_PYTHON) -m pytest $(THEIR_TESTS)
forked-%: linalg-libraries $(LINALG_READY)
	$(PRELOADED_PYTHON) tests/blas/run_forked.py $(THEIR_TESTS)
forced-%: linalg-libraries $(LINALG_READY)
	WEFT_BLAS=device $(PRELOADED_PYTHON) -m pytest $(THEIR_TESTS)

# Host memory beside OpenBLAS, and then device buffers beside cuBLAS.
.PHONY: bench-blas
bench-blas:
	@$(MAKE) --no-print-directory build TARGET="weft_products bench_cblas"
	$(BUILD)/tests/blas/bench_cblas
	"$(BENCH_PYTHON)" bench/blas.py --build $(BUILD)
