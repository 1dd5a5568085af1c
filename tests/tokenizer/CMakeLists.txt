weft_test(tokenizer SOURCES test_tokenizer.c LINK weft_static weft_io weft_file)

add_executable(ask_tokenizer ask_tokenizer.c)
target_link_libraries(ask_tokenizer PRIVATE weft_static weft_io weft_file)

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
    cmake_path(GET file STEM name)
    string(REPLACE test_ tokenizer_ name ${name})
    add_test(NAME ${name} COMMAND ${WEFT_TEST_PYTHON} -m pytest -q ${file})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT WEFT_ASK=$<TARGET_FILE:ask_tokenizer>)
endforeach()
