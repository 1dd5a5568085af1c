weft_test(os SOURCES test_os.c LINK weft_file weft_base weft_status)
set_property(TEST os PROPERTY
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR})
