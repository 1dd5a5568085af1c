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
WAITING := env.wf_webgpu_open,env.wf_webgpu_create_buffer,env.wf_webgpu_compile
WAITING := $(WAITING),env.wf_webgpu_time,env.wf_webgpu_wait,env.wf_take_turns
# It takes any call through a pointer for one that may wait. Those of these functions never do, and
# most of the code stands on them. The link keeps the names (-g) for this list.
NEVER_WAITING := vfprintf,__fwritex,__toread,__uflow,__qsort_r,trinkle,wrapper_cmp,wf_add
# Nor do these of a backend's table, the compiler, or the CPU's kernels.
NEVER_WAITING := $(NEVER_WAITING),wf_backend_close,wf_backend_info,wf_backend_release_*
NEVER_WAITING := $(NEVER_WAITING),wf_backend_write,wf_backend_copy,wf_backend_read,wf_backend_bind
NEVER_WAITING := $(NEVER_WAITING),wf_backend_submit,wf_plan_create,wf_rewrite
NEVER_WAITING := $(NEVER_WAITING),wf_pool_run,wf_evaluate*,wf_cpu_*,wf_run_prologue,wf_run_epilogue
NEVER_WAITING := $(NEVER_WAITING),run_block,wf_read_source,wf_read_operand,wf_copy_source
# Nor do these of the ops, the tokenizer and the chat templates, on which much else stands.
NEVER_WAITING := $(NEVER_WAITING),bsearch,compare_with_infinity,wf_leading,wf_append_in_form
NEVER_WAITING := $(NEVER_WAITING),wf_pattern_free,encode_between,parse_statements,parse_arithmetic
NEVER_WAITING := $(NEVER_WAITING),wf_json_parse_value,wf_pattern_match,run_stage,weft_chat_render
NEVER_WAITING := $(NEVER_WAITING),wf_trailing,wf_parse_tuple,wf_apply_filter
NEVER_WAITING := $(NEVER_WAITING),strftime_now,weft_tokenizer_write,wf_gradients,wf_grad_custom
NEVER_WAITING := $(NEVER_WAITING),wf_scan,wf_pattern_compile,wf_template_render
# Nor do the generators of kernels, schemas, or the readers and writers of settings.
NEVER_WAITING := $(NEVER_WAITING),wf_step,wf_logical_order,wf_family_read
NEVER_WAITING := $(NEVER_WAITING),wf_generate_*,wf_choose_tile,wf_emit_*,read_lanes,*_baseline
NEVER_WAITING := $(NEVER_WAITING),wf_json_deliver,wf_release_bytes,wf_gguf_read_config,try_family
NEVER_WAITING := $(NEVER_WAITING),wf_gguf_write_tokenizer,wf_sources_of,wf_onnx_read_tensor
ASYNCIFY := wasm-opt --enable-bulk-memory --enable-sign-ext --enable-nontrapping-float-to-int \
    --enable-mutable-globals --enable-simd --strip-dwarf --asyncify \
    --pass-arg=asyncify-imports@$(WAITING) --pass-arg=asyncify-removelist@$(NEVER_WAITING)

HEADERS := $(filter-out %/io.h %/document.h %/serve.h %/cblas.h %/sites.h,$(wildcard ../include/weft/*.h))
NATIVE_ONLY := io blas/cblas wgsl device/native device/webgpu device/vulkan
SOURCES := $(filter-out $(foreach folder,$(NATIVE_ONLY) dxbc,../src/$(folder)/%), \
    $(shell find ../src -name '*.c'))
OBJECTS := $(SOURCES:../%.c=build/%.o) build/js/c/backends.o
# The translator is a module of its own, so that a page downloads only what it uses.
TRANSLATOR := $(patsubst ../%.c,build/%.o,$(shell find ../src/base ../src/dxbc -name '*.c'))
CASES := $(patsubst ../%.c,build/%.o,$(wildcard ../tests/ops/*.c ../tests/web/*.c) \
    ../tests/support/support.c)
FORMATTED := --config .prettierrc.json . ../bench/node.ts ../bench/peers/*.ts ../tests/web/*.mjs
TYPESCRIPT := $(shell find src -name '*.ts' -not -path 'src/generated/*')

.PHONY: package cases lint format
package: dist/weft.wasm dist/dxbc.wasm dist/LICENSE build/package.done

cases: package build/ops.wasm

# As weft_embed_shaders does for CMake.
SHADERS := $(patsubst ../src/%,build/%.h,$(shell find ../src -name '*.wgsl'))
$(SHADERS): build/%.wgsl.h: ../src/%.wgsl
	@mkdir -p $(@D)
	@{ echo 'static const char $(*F)_wgsl[] = ""'; sed -E -e 's/^\/\/ == (.*)/;static const char \1_wgsl[] =/' -e t \
	    -e '/^ *(\/\/|$$)/d; s/["\]/\\&/g; s/.*/"&\\n"/' $<; echo ';'; } > $@

build/%.o: ../%.c | $(SHADERS)
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) -MMD -MP -MF $(@:.o=.d) -c $< -o $@

build/%.simd.o: CFLAGS += -O2 -msimd128 -fno-math-errno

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
	@$(CC) $(CFLAGS) $(LDFLAGS) $$(grep -v =weft_dxbc_ build/exports.txt) $(filter %.o %.c,$^) -o $@

dist/weft.wasm: build/linked.wasm
	@mkdir -p $(@D)
	@$(ASYNCIFY) -O1 -s 2 --low-memory-unused $< -o $@

dist/dxbc.wasm: $(TRANSLATOR) build/exports.txt Makefile
	@mkdir -p $(@D)
	@$(CC) $(LDFLAGS) -s $$(grep -E '=weft_(dxbc_|last_error|set_last_error)' build/exports.txt) \
	    $(TRANSLATOR) -o $@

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
	wasm-opt --all-features --strip-dwarf --quiet --print-call-graph build/linked.wasm | \
	    ../.deps/test/bin/python ../scripts/check_waiting.py '$(NEVER_WAITING)'
	tsc -p ../bench
	eslint .
	prettier --log-level warn --check $(FORMATTED)

format:
	prettier --log-level warn --write $(FORMATTED)

-include $(shell find build -name '*.d' 2>/dev/null)
