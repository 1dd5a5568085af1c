find_package(Threads REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_path(CMOCKA_INCLUDE cmocka.h REQUIRED)
set(WEFT_TEST_PYTHON ${PROJECT_SOURCE_DIR}/.deps/test/bin/python CACHE FILEPATH
    "A Python with the packages of environment-test.yml")

set(WEFT_TEST_NODE ${PROJECT_SOURCE_DIR}/.deps/test/bin/node CACHE FILEPATH "Node, to run Dawn")

# The layer's manifest names its library with no path, so the tests get one that has it.
set(WEFT_TEST_LAYER ${PROJECT_SOURCE_DIR}/.deps/test/lib/libVkLayer_khronos_validation.so
    CACHE FILEPATH "Vulkan's validation layer")
set(WEFT_TEST_LAYERS ${CMAKE_CURRENT_BINARY_DIR}/layers)
file(CONFIGURE OUTPUT ${WEFT_TEST_LAYERS}/validation.json CONTENT [[
{"file_format_version": "1.2.0", "layer": {"name": "VK_LAYER_KHRONOS_validation", "type": "GLOBAL",
 "library_path": "@WEFT_TEST_LAYER@",
 "api_version": "1.4.341", "implementation_version": "1", "description": "Validation"}}
]] @ONLY)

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
set(WEFT_TEST_KERNELS ${CMAKE_CURRENT_BINARY_DIR}/generated)
function(weft_on_device)
    cmake_parse_arguments(PARSE_ARGV 0 arg "" "" ENVIRONMENT)
    set_property(TEST ${arg_UNPARSED_ARGUMENTS} APPEND PROPERTY FIXTURES_REQUIRED kernels)
    set_property(TEST ${arg_UNPARSED_ARGUMENTS} APPEND PROPERTY
        ENVIRONMENT WEFT_TEST_KERNELS=${WEFT_TEST_KERNELS} ${arg_ENVIRONMENT})
endfunction()

# weft_validated(<test>...) runs tests under Vulkan's validation layer, which must stay silent.
function(weft_validated)
    set_property(TEST ${ARGN} APPEND PROPERTY ENVIRONMENT
        VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation VK_KHRONOS_VALIDATION_VALIDATE_SYNC=1
        VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC=1
        VK_ADD_LAYER_PATH=${WEFT_TEST_LAYERS} WEFT_TEST_LAYER=${WEFT_TEST_LAYER})
    set_property(TEST ${ARGN} PROPERTY FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)")
endfunction()

# Each folder with a CMakeLists.txt declares its own tests.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
    cmake_path(GET suite PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
