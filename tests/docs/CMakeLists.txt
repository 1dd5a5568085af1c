# The checks of the manual that need no device. `make test-docs` runs its examples.
add_test(NAME docs COMMAND ${WEFT_TEST_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(docs PROPERTIES
    ENVIRONMENT "WEFT=$<TARGET_FILE:weft_command>;CC=${CMAKE_C_COMPILER}")
