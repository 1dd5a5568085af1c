# The front door. CMake does the building; dependencies go in .deps/, with no root.
BUILD ?= build
JOBS ?= 2
TOOLS := $(CURDIR)/.deps/build
PEERS := $(CURDIR)/.deps/test

# A stamp is named after the contents of its list of packages, so an edit installs again.
stamp = $(1)/.ready-$(firstword $(shell cksum < $(2)))
TOOLS_READY := $(call stamp,.deps/build,environment.yml)
PEERS_READY := $(call stamp,.deps/test,environment-test.yml)
DAWN_READY := $(call stamp,tests/dawn/node_modules,tests/dawn/package.json)
BLAS_READY := $(call stamp,.deps/blas,tests/blas/environment.yml)
WEBGPU_READY := $(call stamp,.deps/webgpu,tests/webgpu/requirements.txt)
WEB_READY := $(call stamp,.deps/web,js/environment.yml)
JS_READY := $(call stamp,js/node_modules,js/package.json)
MPI_READY := $(call stamp,.deps/mpi,tests/mpi/environment.yml)
ONNX_READY := $(call stamp,.deps/onnx,tests/onnx/environment.yml)
ONNX_MODELS := $(call stamp,.deps/onnx-models,tests/onnx/get_models.py)
OCR_READY := $(call stamp,.deps/ocr,tests/ocr/requirements.txt)
BENCH_READY := $(call stamp,bench/peers/node_modules,bench/peers/package.json)
NETLIB := .deps/netlib/xscblat1

C_FILES = $(shell find $(wildcard include src cli tests examples js/c) -name '*.[ch]' \
    -not -path '*/node_modules/*')

# What the demo learns from: Weft's own pages and source, unless TEXT names a file.
DEMO_TEXT = $(if $(TEXT),"$(TEXT)",README.md docs/*.md src/*/*.c include/weft/*.h)

.PHONY: build bench js build-dawn build-wgpu-29 test-webgpu demo test lint format clean

build: $(BUILD)/build.ninja | $(TOOLS_READY)
	"$(TOOLS)/bin/cmake" --build $(BUILD) $(TARGET:%=--target %)

# The same on Dawn and on wgpu-native 29, as two wheels hold them, into folders of these names.
build-dawn build-wgpu-29: build-%: $(WEBGPU_READY)
	@$(MAKE) --no-print-directory build BUILD=$@ \
	    CMAKE_FLAGS="-DWEFT_WEBGPU='$(CURDIR)/.deps/webgpu/$*' $(CMAKE_FLAGS)"

# The npm package, in js/dist.
js: $(WEB_READY) $(JS_READY)
	@$(MAKE) --no-print-directory -C js -j $(JOBS)

.PHONY: js-cases test-js
js-cases: $(WEB_READY) $(JS_READY)
	@$(MAKE) --no-print-directory -C js -j $(JOBS) cases

# The package under Node and in Chromium, and its tarball. Dawn finds lavapipe through the Vulkan
# loader among the dependencies. Lavapipe compiles twice as fast when it does not optimise.
test-js: js $(PEERS_READY)
	@$(MAKE) --no-print-directory build TARGET="weft_command dxbc_assemble"
	cd js && PATH="$(CURDIR)/.deps/web/bin:$$PATH" LD_LIBRARY_PATH="$(TOOLS)/lib" \
	    GALLIVM_PERF=nopt WEFT_BUILD=$(BUILD) node --test --test-reporter=spec \
	    --test-concurrency=$(JOBS) --test-timeout=600000 $(or $(TESTS:%=test/%.test.mjs),test/*.test.mjs)

.PHONY: playground test-playground
playground: js
	@$(MAKE) --no-print-directory -C js/playground
	@echo "To open it at http://localhost:8000, run"
	@echo "    python3 -m http.server -b 127.0.0.1 -d js/playground/dist"

# One browser at a time, since SwiftShader takes every core.
test-playground: playground $(PEERS_READY)
	@$(MAKE) --no-print-directory build TARGET="weft_command dxbc_assemble"
	WEFT_BUILD=$(BUILD) .deps/web/bin/node --test --test-reporter=spec --test-concurrency=1 \
	    $(or $(TESTS:%=js/playground/test/%.test.mjs),js/playground/test/*.test.mjs)

# build-mpi/weft, for mpirun. MPICC names the compiler wrapper of another MPI, such as a cluster's.
.PHONY: mpi test-mpi test-tuning
mpi: $(if $(MPICC),,$(MPI_READY))
	@MPICH_CC="$(CC)" $(MAKE) --no-print-directory build BUILD=build-mpi TARGET=weft_command \
	    CMAKE_FLAGS="-DWEFT_MPI=ON -DWEFT_TESTS=OFF $(CMAKE_FLAGS) \
	    -DMPI_C_COMPILER='$(or $(MPICC),$(CURDIR)/.deps/mpi/bin/mpicc)'"

test-mpi: mpi $(PEERS_READY)
	WEFT=build-mpi/weft "$(PEERS)/bin/python" -m pytest -q -s tests/command/ranks.py
	"$(PEERS)/bin/clang-tidy" --quiet -p build-mpi cli/ranks.c

# Tuning, LoRA and scores against Transformers and PEFT.
test-tuning: build $(PEERS_READY)
	WEFT=$(BUILD)/weft "$(PEERS)/bin/python" -m pytest -q -s tests/command/tuning.py

# A part of the tests on those two. Lint sees only the default build's files, so theirs are linted too.
UNCHECKED_TESTS := device programs fusion sizes
CHECKED_TESTS := interop custom
UNITS_TESTS := tiles flash precision tuner
webgpu_tests = "$(TOOLS)/bin/ctest" --test-dir build-$(1) --output-on-failure -j $(JOBS) \
    --no-tests=error -FC kernels -R "^($$(echo $(2) | tr ' ' '|'))\$$"
test-webgpu: $(PEERS_READY) $(DAWN_READY)
	@$(MAKE) --no-print-directory build-dawn build-wgpu-29 \
	    TARGET="$(addprefix test_,$(UNCHECKED_TESTS) $(CHECKED_TESTS))"
	@$(MAKE) --no-print-directory build-dawn TARGET="$(addprefix test_,$(UNITS_TESTS))"
	WEFT_UNCHECKED=1 $(call webgpu_tests,dawn,$(UNCHECKED_TESTS))
	WEFT_UNCHECKED=1 CMOCKA_TEST_FILTER='matrix_units*' $(call webgpu_tests,dawn,$(UNITS_TESTS))
	$(call webgpu_tests,dawn,$(CHECKED_TESTS))
	$(call webgpu_tests,wgpu-29,$(UNCHECKED_TESTS) $(CHECKED_TESTS))
	"$(PEERS)/bin/clang-tidy" --quiet -p build-dawn src/device/wgpu_dawn.c
	"$(PEERS)/bin/clang-tidy" --quiet -p build-wgpu-29 src/device/wgpu_native.c

# PP-OCRv6 beside RapidOCR. -rs says what is skipped, and why.
.PHONY: test-ocr
test-ocr: build $(OCR_READY)
	WEFT=$(BUILD)/weft .deps/ocr/bin/python -m pytest -q -s -rs tests/ocr/published_models.py

# BENCH_PYTHON needs a PyTorch for the device that Weft runs on. The tests' own is for the CPU.
BENCH_PYTHON ?= python3
bench: js $(BENCH_READY)
	@$(MAKE) --no-print-directory build build-dawn TARGET=weft_command
	PATH="$(PEERS)/bin:$$PATH" bench/peers/node_modules/.bin/tsc -p bench/peers
	python=$$(command -v "$(BENCH_PYTHON)") && PATH="$(PEERS)/bin:$$PATH" "$$python" \
	    bench/compare.py --peers all --weft $(BUILD)/weft --weft build-dawn/weft --node \
	    --out bench/results.json --publish docs/performance.md $(BENCH_FLAGS)

demo:
	@$(MAKE) --no-print-directory build TARGET=weft_command
	@$(BUILD)/weft train $(DEMO_TEXT) --out $(BUILD)/demo --overwrite \
	    --preset char-mini --steps 1000
	@$(BUILD)/weft generate $(BUILD)/demo --temperature 0.8

# To LeakSanitizer, a driver that has been unloaded seems to have leaked all its global state.
test: export VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING = 1
test: export LSAN_OPTIONS = suppressions="$(CURDIR)/tests/leaks.supp":print_suppressions=0

# TESTS is a regular expression that picks tests by name.
test: build js-cases $(PEERS_READY) $(DAWN_READY) $(BLAS_READY) $(ONNX_READY) $(NETLIB)
	"$(TOOLS)/bin/ctest" --test-dir $(BUILD) --output-on-failure -j $(JOBS) $(TESTS:%=-R '%')

# ONNX's own node tests, and whole models beside ONNX Runtime.
.PHONY: test-onnx
test-onnx: export WEFT_BUILD = $(BUILD)
test-onnx: build $(ONNX_READY) $(ONNX_MODELS)
	.deps/onnx/bin/python tests/onnx/node_tests.py
	.deps/onnx/bin/python -m pytest -qs tests/onnx/published_models.py

lint: $(BUILD)/build.ninja $(PEERS_READY) $(DAWN_READY) $(WEB_READY) $(JS_READY)
	@"$(PEERS)/bin/clang-format" --dry-run --Werror $(C_FILES)
	"$(PEERS)/bin/python" scripts/check_includes.py
	"$(PEERS)/bin/python" scripts/write_sites.py --check
	"$(PEERS)/bin/ruff" check --quiet
	"$(PEERS)/bin/ruff" format --check --quiet
	"$(PEERS)/bin/mypy" $(wildcard scripts/*.py bench/*.py tests/webgpu/*.py)
	"$(PEERS)/bin/node" tests/dawn/node_modules/eslint/bin/eslint.js \
	    -c tests/dawn/eslint.config.mjs tests
	@$(MAKE) --no-print-directory -C js -j $(JOBS) lint
	"$(PEERS)/bin/clang-tidy" --quiet js/c/*.c tests/web/*.c -- -std=c11 -Iinclude -Isrc
	PATH="$(PEERS)/bin:$$PATH" run-clang-tidy -quiet -j $(JOBS) -p $(BUILD)

format: $(PEERS_READY) $(JS_READY)
	@$(MAKE) --no-print-directory -C js format
	@"$(PEERS)/bin/clang-format" -i $(C_FILES)
	"$(PEERS)/bin/ruff" format --quiet

clean:
	rm -rf $(BUILD)

# A suite with tools of its own has its targets beside it.
include $(wildcard tests/*/targets.mk)

$(BUILD)/build.ninja: | $(TOOLS_READY)
	"$(TOOLS)/bin/cmake" -S . -B $(BUILD) -G Ninja -DCMAKE_MAKE_PROGRAM="$(TOOLS)/bin/ninja" \
	    -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_PREFIX_PATH="$(TOOLS)" $(CMAKE_FLAGS)

$(TOOLS_READY):
	scripts/setup.sh environment.yml "$(TOOLS)"
	touch $@

$(PEERS_READY):
	scripts/setup.sh environment-test.yml "$(PEERS)"
	touch $@

$(BLAS_READY):
	scripts/setup.sh tests/blas/environment.yml "$(CURDIR)/$(@D)"
	touch $@

$(ONNX_READY):
	scripts/setup.sh tests/onnx/environment.yml "$(CURDIR)/$(@D)"
	touch $@

$(ONNX_MODELS): | $(PEERS_READY)
	PATH="$(PEERS)/bin:$$PATH" python tests/onnx/get_models.py $(@D)
	touch $@

$(BENCH_READY): | $(PEERS_READY)
	cd bench/peers && PATH="$(PEERS)/bin:$$PATH" npm install --no-audit --no-fund
	touch $@

$(WEBGPU_READY): | $(PEERS_READY)
	"$(PEERS)/bin/python" -m pip install --quiet --no-deps --only-binary=:all: --upgrade \
	    --target $(@D)/wheels -r tests/webgpu/requirements.txt
	"$(PEERS)/bin/python" tests/webgpu/unpack.py $(@D)
	touch $@

$(WEB_READY):
	scripts/setup.sh js/environment.yml "$(CURDIR)/$(@D)"
	touch $@

$(JS_READY): | $(WEB_READY)
	cd js && PATH="$(CURDIR)/.deps/web/bin:$$PATH" npm install --no-audit --no-fund
	touch $@

$(MPI_READY):
	scripts/setup.sh tests/mpi/environment.yml "$(CURDIR)/$(@D)"
	touch $@

$(OCR_READY): | $(PEERS_READY)
	"$(PEERS)/bin/python" -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-deps -r tests/ocr/requirements.txt
	touch $@

# If they cannot be had, their tests say so.
$(NETLIB):
	-scripts/get_netlib_testers.sh "$(CURDIR)/$(@D)"

$(DAWN_READY): | $(PEERS_READY)
	cd tests/dawn && PATH="$(PEERS)/bin:$$PATH" npm install --no-audit --no-fund
	touch $@
