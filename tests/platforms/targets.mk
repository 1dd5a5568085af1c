# The tests that need an emulator, which CI leaves out for their time. TESTS picks some, as
# pytest's -k does. They need Debian's wine, xvfb, qemu-user and gcc-aarch64-linux-gnu.
.PHONY: test-platforms lint-windows

test-platforms: WINDOWS_FLAGS = -DCMAKE_PROJECT_weft_INCLUDE="$(CURDIR)/tests/platforms/foreign.cmake"
test-platforms: dist-windows $(PEERS_READY) $(LAVAPIPE_READY)
	$(CMAKE) --build $(WINDOWS_BUILD)/weft --target foreign_tests
	WEFT_WINDOWS_BUILD="$(abspath $(WINDOWS_BUILD))" "$(PEERS)/bin/python" -m pytest \
	    $(if $(TESTS),-k '$(TESTS)') tests/platforms/under_wine.py tests/platforms/under_qemu.py

# `make lint` reads the rest from the build for this machine. Zig has the headers of Windows.
lint: lint-windows
lint-windows: $(PEERS_READY) $(WEB_READY)
	"$(PEERS)/bin/clang-tidy" --quiet --checks=-performance-no-int-to-ptr src/io/os/windows/*.c -- \
	    --target=x86_64-windows-gnu -std=c11 -Iinclude -Isrc -DWIN32_LEAN_AND_MEAN -DNOGDI \
	    -isystem .deps/web/lib/zig/libc/include/any-windows-any
