# The front door. CMake does the building; dependencies go in .deps/, with no root.
ifeq ($(SANITIZE),ON)
BUILD ?= build-asan
override CMAKE_FLAGS += -DWEFT_SANITIZE=ON -DCMAKE_C_FLAGS_RELWITHDEBINFO='-O1 -g1'
endif
BUILD ?= build
MPI_BUILD ?= build-mpi
JOBS ?= 2
PREFIX ?= /usr/local
WERROR ?= OFF
TOOLS := $(CURDIR)/.deps/build
PEERS := $(CURDIR)/.deps/test

include scripts/dependencies.mk

C_FILES = $(shell find $(wildcard include src cli tests examples js/c bench) -name '*.[ch]' \
    -not -path '*/node_modules/*')

# What the demo learns from: Weft's own pages and source, unless TEXT names a file.
DEMO_TEXT = $(if $(TEXT),"$(TEXT)",README.md docs/*.md src/*/*.c src/*/*/*.c include/weft/*.h)

.DEFAULT_GOAL := build
.PHONY: help build products install dist js playground mpi bench bench-onnx bench-documents demo
.PHONY: lavapipe pdf parquet lint format clean

help:
	@echo "make demo      Train a small GPT and print a sample. TEXT=FILE picks the text."
	@echo "make build     Build the command, the libraries, the examples and the tests in build/."
	@echo "make test      Run the quick tests. TESTS=REGEX picks some."
	@echo "make install   Install into PREFIX=FOLDER ($(PREFIX)), with the runtime."
	@echo "make dist      Pack the same as an archive that runs wherever it is unpacked."
	@echo "               make dist-windows cross-builds one for Windows."
	@echo "make js        Build the npm package in js/dist."
	@echo "make wheel     Build the Python package in build/wheel."
	@echo "make lint      Check the style; make format mends it."
	@echo "make clean     Remove build/. The downloads stay in .deps/."
	@echo "docs/building.md has every target."

build: $(BUILD)/build.ninja | $(TOOLS_READY)
	"$(TOOLS)/bin/cmake" --build $(BUILD) $(TARGET:%=--target %)

products:
	@$(MAKE) --no-print-directory build TARGET=weft_products

# Not every shell expands the tilde of PREFIX=~/.local.
PREFIX_PATH = $(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(HOME)$(subst ^~,,^$(PREFIX)),$(PREFIX))
INSTALL = "$(TOOLS)/bin/cmake" --install $(BUILD) --prefix
# LAVAPIPE=ON adds that driver, with its LLVM, to the runtime.
RUNTIME = runtime$(if $(filter ON,$(LAVAPIPE)),-with-lavapipe)
install dist: $(if $(filter ON,$(LAVAPIPE)),$(LAVAPIPE_READY))
# PARQUET=ON adds DuckDB's library.
with_parquet = $(if $(filter ON,$(PARQUET)),$(1))
install dist: $(call with_parquet,$(PARQUET_READY))
install: products
	$(INSTALL) "$(PREFIX_PATH)"
	$(call with_parquet,$(INSTALL) "$(PREFIX_PATH)" --component runtime-with-parquet)
	$(INSTALL) "$(PREFIX_PATH)" --component $(RUNTIME)

VERSION = $(shell awk '/^project.weft/ { print $$3 }' CMakeLists.txt)
DIST = weft-$(VERSION)-linux-$(shell uname -m)
STAGE = DESTDIR= $(INSTALL) $(BUILD)/$(DIST) >/dev/null
dist: products
	rm -rf $(BUILD)/$(DIST)
	$(STAGE) --strip
	$(call with_parquet,$(STAGE) --component runtime-with-parquet)
	$(STAGE) --component $(RUNTIME)
	$(STAGE) --component licences
	strip -S $(BUILD)/$(DIST)/lib/*.a
	tar -C $(BUILD) --owner=0 --group=0 -czf $(BUILD)/$(DIST).tar.gz $(DIST)
	rm -rf $(BUILD)/$(DIST)
	@echo "The archive is $(BUILD)/$(DIST).tar.gz"

lavapipe: $(LAVAPIPE_READY)

parquet: $(PARQUET_READY)

pdf: $(PDF_READY)
	@echo 'For PDF files, run: export PATH="$$PATH:$(CURDIR)/.deps/pdf/bin"'

# The npm package, in js/dist.
js: $(WEB_READY) $(JS_READY)
	@$(MAKE) --no-print-directory -C js -j $(JOBS)

playground: js
	@$(MAKE) --no-print-directory -C js/playground
	@echo "To open it at http://localhost:8000, run"
	@echo "    python3 -m http.server -b 127.0.0.1 -d js/playground/dist"

# build-mpi/weft, for mpirun. MPICC names the compiler wrapper of another MPI, such as a cluster's.
mpi: $(if $(MPICC),,$(MPI_READY))
	@MPICH_CC="$(CC)" OMPI_CC="$(CC)" $(MAKE) --no-print-directory build \
	    BUILD=$(MPI_BUILD) TARGET=weft_command \
	    CMAKE_FLAGS="-DWEFT_MPI=ON -DWEFT_TESTS=OFF $(CMAKE_FLAGS) \
	    -DMPI_C_COMPILER='$(or $(MPICC),$(CURDIR)/.deps/mpi/bin/mpicc)'"

# MEASURE is speed, memory or accuracy.
MEASURE ?= speed
bench-documents: products $(PUBLISHED_READY) $(PDF_READY)
	.deps/published/bin/python bench/documents.py $(MEASURE) --weft $(BUILD)/weft $(BENCH_FLAGS)

# BENCH_PYTHON needs a PyTorch for the device that Weft runs on. The tests' own is for the CPU.
BENCH_PYTHON ?= python3
bench: js $(BENCH_READY)
	@$(MAKE) --no-print-directory build TARGET=weft_command
	PATH="$(PEERS)/bin:$$PATH" bench/peers/node_modules/.bin/tsc -p bench/peers
	python=$$(command -v "$(BENCH_PYTHON)") && PATH="$(PEERS)/bin:$$PATH" "$$python" \
	    bench/compare.py --peers all --weft $(BUILD)/weft --backends vulkan,webgpu --node \
	    --out bench/results.json --publish docs/performance.md $(BENCH_FLAGS)

bench-onnx: js $(BENCH_READY) $(DEPLOYED_MODELS)
	PATH="$(PEERS)/bin:$$PATH" bench/peers/node_modules/.bin/tsc -p bench/peers
	"$(PEERS)/bin/node" bench/peers/deployed.ts $(BENCH_FLAGS)

demo:
	@$(MAKE) --no-print-directory build TARGET=weft_command
	@$(BUILD)/weft train $(DEMO_TEXT) --out $(BUILD)/demo --overwrite \
	    --preset char-mini --steps 1000
	@$(BUILD)/weft generate $(BUILD)/demo --temperature 0.8

lint: products $(PEERS_READY) $(DAWN_READY) $(WEB_READY) $(JS_READY)
	@"$(PEERS)/bin/clang-format" --dry-run --Werror $(C_FILES)
	"$(PEERS)/bin/python" scripts/check_includes.py
	"$(PEERS)/bin/python" scripts/check_circles.py $(BUILD)
	"$(PEERS)/bin/python" scripts/write_sites.py --check
	"$(PEERS)/bin/ruff" check --quiet
	"$(PEERS)/bin/ruff" format --check --quiet
	"$(PEERS)/bin/mypy" $(wildcard scripts/*.py bench/*.py) \
	    tests/compatibility/interface.py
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
	rm -rf $(BUILD) python/weft/_generated

include python/targets.mk scripts/windows.mk tests/tiers.mk $(wildcard tests/*/targets.mk)

$(BUILD)/build.ninja: | $(TOOLS_READY)
	"$(TOOLS)/bin/cmake" -S . -B $(BUILD) -G Ninja -DCMAKE_MAKE_PROGRAM="$(TOOLS)/bin/ninja" \
	    -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_PREFIX_PATH="$(TOOLS)" -DWEFT_WERROR=$(WERROR) \
	    $(CMAKE_FLAGS)
