# Building for Windows, on Debian.
.PHONY: dist-windows windows-libraries

CROSS_READY := $(call stamp,.deps/cross,environment-cross.yml)
WINDOWS_READY := $(call stamp,.deps/windows,environment-windows.yml)
DEBIAN_SOURCES := cmocka jansson leptonlib libarchive libexif libmicrohttpd utf8proc xz-utils
SOURCES_READY := .deps/sources/.ready-$(firstword $(shell echo $(DEBIAN_SOURCES) | cksum))
WINDOWS_NEEDS := $(TOOLS_READY) $(CROSS_READY) $(WINDOWS_READY) $(SOURCES_READY)

$(CROSS_READY):
	scripts/setup.sh "$(CURDIR)/$(@D)" environment-cross.yml
	touch $@

$(WINDOWS_READY):
	CONDA_SUBDIR=win-64 CONDA_OVERRIDE_WIN=10 \
	    scripts/setup.sh "$(CURDIR)/$(@D)" environment-windows.yml
	touch $@

$(SOURCES_READY):
	scripts/get_debian_sources.sh "$(CURDIR)/$(@D)" $(DEBIAN_SOURCES)
	touch $@

CMAKE = "$(TOOLS)/bin/cmake"
CONFIGURE_FOR_WINDOWS = $(CMAKE) -G Ninja -DCMAKE_MAKE_PROGRAM="$(TOOLS)/bin/ninja" \
    --log-level=WARNING --toolchain "$(CURDIR)/cmake/cross/Windows.cmake" \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE="-O2 -DNDEBUG"

WINDOWS_BUILD ?= build-windows
WINDOWS_PREFIX = $(abspath $(WINDOWS_BUILD))/prefix
WINDOWS_DIST = weft-$(VERSION)-windows-x86_64
WINDOWS_STAGE = DESTDIR= $(CMAKE) --install $(WINDOWS_BUILD)/weft \
    --prefix $(WINDOWS_BUILD)/$(WINDOWS_DIST) >/dev/null

windows-libraries: $(WINDOWS_NEEDS)
	$(CONFIGURE_FOR_WINDOWS) -S cmake/cross -B $(WINDOWS_BUILD)/libraries
	$(CMAKE) --build $(WINDOWS_BUILD)/libraries
	DESTDIR= $(CMAKE) --install $(WINDOWS_BUILD)/libraries --prefix "$(WINDOWS_PREFIX)" >/dev/null

dist-windows: windows-libraries
	$(CONFIGURE_FOR_WINDOWS) -S . -B $(WINDOWS_BUILD)/weft \
	    -DCMAKE_FIND_ROOT_PATH="$(WINDOWS_PREFIX)" \
	    -DWEFT_WEBGPU=OFF -DWEFT_TESTS=OFF -DWEFT_WERROR=$(WERROR) $(WINDOWS_FLAGS)
	$(CMAKE) --build $(WINDOWS_BUILD)/weft --target weft_products
	rm -rf $(WINDOWS_BUILD)/$(WINDOWS_DIST)
	$(WINDOWS_STAGE) --strip
	$(WINDOWS_STAGE) --component runtime
	$(WINDOWS_STAGE) --component licences
	cd $(WINDOWS_BUILD) && $(CMAKE) -E tar cf $(WINDOWS_DIST).zip --format=zip $(WINDOWS_DIST)
	rm -rf $(WINDOWS_BUILD)/$(WINDOWS_DIST)
	@echo "The archive is $(WINDOWS_BUILD)/$(WINDOWS_DIST).zip"
