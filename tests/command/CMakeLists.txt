# Each file is one test, so that CTest can run them side by side.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
    cmake_path(GET file STEM name)
    string(REPLACE test_ command_ name ${name})
    add_test(NAME ${name} COMMAND ${WEFT_TEST_PYTHON} -m pytest -q ${file})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT WEFT=$<TARGET_FILE:weft_command>)
    weft_on_device(${name})
endforeach()
