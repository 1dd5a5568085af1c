find_package(Threads REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_path(CMOCKA_INCLUDE cmocka.h REQUIRED)
set(WEFT_TEST_PYTHON ${PROJECT_SOURCE_DIR}/.deps/test/bin/python CACHE FILEPATH
    "A Python with the packages of environment-test.yml")

set(WEFT_TEST_NODE ${PROJECT_SOURCE_DIR}/.deps/test/bin/node CACHE FILEPATH "Node, to run Dawn")

# weft_test(<name> SOURCES <file>... LINK <target>...) is one cmocka program, run by CTest.
function(weft_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
    add_executable(test_${name} ${arg_SOURCES})
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_include_directories(test_${name} SYSTEM PRIVATE ${CMOCKA_INCLUDE})
    target_link_libraries(test_${name} PRIVATE weft_settings ${arg_LINK} ${CMOCKA_LIBRARY})
    add_test(NAME ${name} COMMAND test_${name})
endfunction()

# weft_on_device(<test>... [ENVIRONMENT <name=value>...]) marks tests that generate kernels. They
# leave them in one folder, and the test "dawn" compiles all of them afterwards.
set(WEFT_TEST_KERNELS ${CMAKE_CURRENT_BINARY_DIR}/kernels)
function(weft_on_device)
    cmake_parse_arguments(PARSE_ARGV 0 arg "" "" ENVIRONMENT)
    set_property(TEST ${arg_UNPARSED_ARGUMENTS} APPEND PROPERTY FIXTURES_REQUIRED kernels)
    set_property(TEST ${arg_UNPARSED_ARGUMENTS} APPEND PROPERTY
        ENVIRONMENT WEFT_TEST_KERNELS=${WEFT_TEST_KERNELS} ${arg_ENVIRONMENT})
endfunction()

# Each folder with a CMakeLists.txt declares its own tests.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
    cmake_path(GET suite PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
