find_package(Threads REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_path(CMOCKA_INCLUDE cmocka.h REQUIRED)
set(WEFT_TEST_PYTHON ${PROJECT_SOURCE_DIR}/.deps/test/bin/python CACHE FILEPATH
    "A Python with the packages of environment-test.yml")

set(WEFT_TEST_NODE ${PROJECT_SOURCE_DIR}/.deps/test/bin/node CACHE FILEPATH "Node, to run Dawn")
set(WEFT_TEST_PUBLISHED ${PROJECT_SOURCE_DIR}/.deps/published/bin)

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

# weft_pytest(<name> <argument>... [PYTHON <path>]) runs pytest in the folder that declares it.
function(weft_pytest name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" PYTHON "")
    if(NOT arg_PYTHON)
        set(arg_PYTHON ${WEFT_TEST_PYTHON})
    endif()
    add_test(NAME ${name} COMMAND ${arg_PYTHON} -m pytest -q -rs ${arg_UNPARSED_ARGUMENTS}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_property(TEST ${name} PROPERTY
        ENVIRONMENT WEFT=$<TARGET_FILE:weft_command> WEFT_BUILD=${PROJECT_BINARY_DIR})
endfunction()

# weft_tier(<full|published> <test>... [NEEDS <fixture>...] [SANITIZED]) takes tests out of the quick
# tier. With SANITIZED they stay in it where it is built with the sanitizers.
function(weft_tier tier)
    cmake_parse_arguments(PARSE_ARGV 1 arg SANITIZED "" NEEDS)
    if(NOT (arg_SANITIZED AND WEFT_SANITIZE))
        set_property(TEST ${arg_UNPARSED_ARGUMENTS} PROPERTY LABELS ${tier})
    endif()
    set_property(TEST ${arg_UNPARSED_ARGUMENTS} APPEND PROPERTY FIXTURES_REQUIRED ${arg_NEEDS})
endfunction()

# What only the full tier runs is built for it alone.
add_custom_target(full_programs)

# weft_made(<fixture> <folder> <argument>...) runs make for the tests that need it, beside others.
function(weft_made fixture folder)
    add_test(NAME make_${fixture} COMMAND make -C ${folder} ${ARGN})
    set_tests_properties(make_${fixture} PROPERTIES FIXTURES_SETUP ${fixture} LABELS full)
endfunction()

# weft_unsanitized(<test>...) marks tests in which the sanitizers would see nothing new.
function(weft_unsanitized)
    if(WEFT_SANITIZE)
        set_tests_properties(${ARGN} PROPERTIES DISABLED ON)
    endif()
endfunction()

# weft_slow(<test>...) starts tests first, so that no core is left waiting for them at the end.
function(weft_slow)
    set_tests_properties(${ARGN} PROPERTIES COST 1000)
endfunction()

# weft_on_device(<test>... [ENVIRONMENT <name=value>...]) marks tests that generate kernels. They
# leave them in one folder, and the test "dawn" compiles all of them afterwards. With no GPU they
# run on lavapipe, unless WEFT_BACKEND=cpu says otherwise.
set(WEFT_TEST_KERNELS ${CMAKE_CURRENT_BINARY_DIR}/generated)
function(weft_on_device)
    cmake_parse_arguments(PARSE_ARGV 0 arg "" "" ENVIRONMENT)
    set_property(TEST ${arg_UNPARSED_ARGUMENTS} APPEND PROPERTY FIXTURES_REQUIRED kernels)
    set_property(TEST ${arg_UNPARSED_ARGUMENTS} APPEND PROPERTY
        ENVIRONMENT WEFT_DEVICE=wgsl WEFT_TEST_KERNELS=${WEFT_TEST_KERNELS} ${arg_ENVIRONMENT})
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
