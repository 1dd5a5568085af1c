# Each fuzz_NAME.c is a target; fuzz.h describes the files that go with it. Without libFuzzer, a
# small driver gives it its seeds and its finds, once each.
option(WEFT_LIBFUZZER "Link the targets of tests/fuzz with libFuzzer" OFF)

# The targets get an arena.c of their own, in place of the archive's, in which each request takes a
# block. So the sanitizer sees an access that passes its end.
add_library(fuzz_support OBJECT support.c ${PROJECT_SOURCE_DIR}/src/base/arena.c)
target_compile_definitions(fuzz_support PRIVATE WF_ARENA_BLOCK_SIZE=1 WF_FIRST_CAPACITY=1)
target_link_libraries(fuzz_support PUBLIC weft_settings weft_static)
add_library(fuzz_driver OBJECT driver.c)
target_link_libraries(fuzz_driver PRIVATE weft_settings)
add_library(fuzz_seeder OBJECT seeder.c)
target_link_libraries(fuzz_seeder PRIVATE weft_settings)

function(weft_fuzz name)
    set(here ${CMAKE_CURRENT_SOURCE_DIR})
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
    file(MAKE_DIRECTORY ${folder}/seeds)

    add_executable(fuzz_${name} fuzz_${name}.c)
    target_link_libraries(fuzz_${name} PRIVATE fuzz_support weft_io weft_file)
    if(WEFT_LIBFUZZER)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        target_link_libraries(fuzz_${name} PRIVATE fuzz_driver)
    endif()

    if(EXISTS ${here}/seeds_${name}.c)
        add_executable(seeds_${name} seeds_${name}.c)
        target_link_libraries(seeds_${name} PRIVATE fuzz_seeder fuzz_support weft_io weft_file)
        add_dependencies(fuzz_${name} seeds_${name})
    endif()
    include(${here}/${name}.cmake OPTIONAL)
    if(TARGET seeds_${name})
        set(seeder seeds_${name})
    else()
        set(seeder ${WEFT_TEST_PYTHON} ${here}/seeds_${name}.py)
    endif()
    add_test(NAME fuzz_${name}_seeds COMMAND ${seeder} WORKING_DIRECTORY ${folder}/seeds)
    set_tests_properties(fuzz_${name}_seeds PROPERTIES FIXTURES_SETUP fuzz_${name}
        FIXTURES_REQUIRED "${fixtures}" ENVIRONMENT WEFT_BUILD=${PROJECT_BINARY_DIR})

    file(GLOB finds CONFIGURE_DEPENDS finds/${name}/*)
    if(NOT WEFT_LIBFUZZER)
        add_test(NAME fuzz_${name} COMMAND fuzz_${name} seeds ${finds} WORKING_DIRECTORY ${folder})
        set_tests_properties(fuzz_${name} PROPERTIES FIXTURES_REQUIRED fuzz_${name} TIMEOUT 300)
    endif()
endfunction()

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(target ${targets})
    string(REGEX REPLACE ".*/fuzz_(.*)[.]c$" "\\1" name ${target})
    weft_fuzz(${name})
endforeach()
