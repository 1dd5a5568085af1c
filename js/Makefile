# Builds the package into dist/. The Makefile above sets up the tools and calls this one.
export PATH := $(abspath ../.deps/web/bin):$(CURDIR)/node_modules/.bin:$(PATH)
export ZIG_GLOBAL_CACHE_DIR := $(abspath ../.deps/web/zig-cache)
SHELL := /bin/bash

VERSION := $(shell awk '/^project.weft/ { print $$3 }' ../CMakeLists.txt)
CC := zig cc -target wasm32-wasi
CFLAGS := -std=c11 -Os -g0 -I../include -I../src -Ic -Ibuild -DWEFT_NO_CALL_SITES \
    -DWEFT_VERSION='"$(VERSION)"'
LDFLAGS := -Os -g -mexec-model=reactor -Wl,--import-symbols -Wl,--import-table \
    -Wl,-z,stack-size=4194304 -Wl,--export=calloc -Wl,--export=free

# The C code runs straight through; Asyncify suspends it in the imports that wait.
WAITING := env.wf_backend_open,env.wf_backend_create_buffer,env.wf_backend_compile
WAITING := $(WAITING),env.wf_backend_time,env.wf_backend_wait
# It takes any call through a pointer for one that may wait. Those of these functions never do, and
# most of the code stands on them. The link keeps the names (-g) for this list.
NEVER_WAITING := vfprintf,__fwritex,__toread,__uflow,__qsort_r,trinkle,wrapper_cmp,wf_add
ASYNCIFY := wasm-opt --enable-bulk-memory --enable-sign-ext --enable-nontrapping-float-to-int \
    --enable-mutable-globals --strip-dwarf --asyncify --pass-arg=asyncify-imports@$(WAITING) \
    --pass-arg=asyncify-removelist@$(NEVER_WAITING)

HEADERS := $(filter-out %/io.h %/cblas.h %/sites.h,$(wildcard ../include/weft/*.h))
NATIVE_ONLY := io blas/cblas wgsl device/native device/webgpu device/vulkan
SOURCES := $(filter-out $(foreach folder,$(NATIVE_ONLY),../src/$(folder)/%), \
    $(shell find ../src -name '*.c'))
OBJECTS := $(SOURCES:../%.c=build/%.o)
CASES := $(patsubst ../%.c,build/%.o,$(wildcard ../tests/ops/*.c ../tests/web/*.c) \
    ../tests/support/support.c)
FORMATTED := --config .prettierrc.json . ../bench/node.ts ../bench/peers/*.ts ../tests/web/*.mjs
TYPESCRIPT := $(shell find src -name '*.ts' -not -path 'src/generated/*')

.PHONY: package cases lint format
package: dist/weft.wasm dist/LICENSE build/package.done

cases: package build/ops.wasm

build/%.o: ../%.c
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) -MMD -MP -MF $(@:.o=.d) -c $< -o $@

build/scripts/generate.js: $(wildcard scripts/*.ts) src/engine/c-types.ts
	tsc -p scripts

build/bindings.done: build/scripts/generate.js $(TYPESCRIPT) $(HEADERS) \
    $(wildcard ../include/weft/*/*.h) ../src/device/backend.h c/glue.h
	@printf '#include "%s"\n' $(HEADERS:../include/%=%) device/backend.h glue.h > build/headers.h
	@$(CC) $(CFLAGS) -E -C -P build/headers.h > build/headers.i
	node build/scripts/generate.js build/headers.i build
	@touch $@

build/exports.txt build/layouts.c: build/bindings.done ;

build/linked.wasm: $(OBJECTS) build/js/c/glue.o build/layouts.c build/exports.txt Makefile
	@$(CC) $(CFLAGS) $(LDFLAGS) $$(cat build/exports.txt) $(filter %.o %.c,$^) -o $@

dist/weft.wasm: build/linked.wasm
	@mkdir -p $(@D)
	@$(ASYNCIFY) -O1 $< -o $@

dist/LICENSE: ../LICENSE
	@mkdir -p $(@D)
	@cp $< $@

build/package.done: build/bindings.done tsconfig.json
	tsc
	@touch $@

# The op cases, with the same objects of libweft. Optimising them would take longer than it saves.
$(CASES): CFLAGS += -I../tests -I../tests/web -Dmain=run_cases

build/ops.wasm: $(OBJECTS) $(CASES)
	@$(CC) $(LDFLAGS) -Wl,--export=run_cases -Wl,--export=weft_set_last_error $^ -o $@.linked
	@$(ASYNCIFY) $@.linked -o $@

lint: package
	tsc -p ../bench
	eslint .
	prettier --log-level warn --check $(FORMATTED)

format:
	prettier --log-level warn --write $(FORMATTED)

-include $(shell find build -name '*.d' 2>/dev/null)
