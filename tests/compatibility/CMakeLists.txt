foreach(name interface headers stored)
    add_test(NAME compatibility_${name}
        COMMAND ${WEFT_TEST_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/test_public_${name}.py)
    set_tests_properties(compatibility_${name} PROPERTIES
        ENVIRONMENT WEFT=$<TARGET_FILE:weft_command>)
endforeach()
weft_unsanitized(compatibility_interface compatibility_headers)
