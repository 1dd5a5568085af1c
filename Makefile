# The front door. CMake does the building; dependencies go in .deps/, with no root.
BUILD ?= build
TOOLS := $(CURDIR)/.deps/build
PEERS := $(CURDIR)/.deps/test

.PHONY: build test clean

build: $(BUILD)/build.ninja
	$(TOOLS)/bin/cmake --build $(BUILD) $(TARGET:%=--target %)

test: build
	$(TOOLS)/bin/ctest --test-dir $(BUILD) --output-on-failure

clean:
	rm -rf $(BUILD)

$(BUILD)/build.ninja:
	$(TOOLS)/bin/cmake -S . -B $(BUILD) -G Ninja -DCMAKE_MAKE_PROGRAM=$(TOOLS)/bin/ninja \
	    -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_PREFIX_PATH=$(TOOLS) $(CMAKE_FLAGS)
