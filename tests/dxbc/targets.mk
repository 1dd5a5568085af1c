# The programs of check_corpus.py. Once they are part of a build, `make lint` reads them too.
VULKAN_READY := $(call stamp,.deps/vulkan,tests/dxbc/environment.yml)

.PHONY: dxbc-compare
dxbc-compare: $(BUILD)/build.ninja $(VULKAN_READY)
	"$(TOOLS)/bin/cmake" -B $(BUILD) -DWEFT_VULKAN_INCLUDE="$(CURDIR)/.deps/vulkan/include"
	@$(MAKE) --no-print-directory build TARGET="weft_command dxbc_pipelines dxbc_compare"

$(VULKAN_READY):
	scripts/setup.sh tests/dxbc/environment.yml "$(CURDIR)/$(@D)"
	touch $@
