weft_test(os SOURCES test_os.c LINK weft_file weft_base weft_status)
set_property(TEST os PROPERTY
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR})
weft_test(files SOURCES test_files.c LINK weft_file weft_base weft_status)

# targets.mk has the tests that need an emulator.
weft_pytest(other_systems test_compiling.py)
weft_tier(full other_systems)
weft_slow(other_systems)
