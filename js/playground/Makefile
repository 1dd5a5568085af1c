# Builds the playground into dist/. The top Makefile builds the package first, and calls this one.
export PATH := $(abspath ../../.deps/web/bin):$(abspath ../node_modules/.bin):$(PATH)

.PHONY: site
site:
	@rm -rf dist
	tsc
	@cp static/* dist
	@cp -R ../dist dist/weft
	@rm -r dist/weft/node
	@find dist -name '*.d.ts' -delete
	@cat ../../README.md ../../docs/*.md > dist/manual.txt

# The Shaders panel's example. It is kept assembled, so that the page needs no native build.
.PHONY: example
example:
	../../build/tests/dxbc/dxbc_assemble example.asm static/example.dxbc
