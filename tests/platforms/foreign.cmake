# The C tests that run under an emulator, for `make test-platforms`. A cross build is given this file
# as CMAKE_PROJECT_weft_INCLUDE. conda's cmocka is for this machine, so Debian's is built here,
# with what its version 2 adds.
set(tests ${PROJECT_SOURCE_DIR}/tests)
set(cmocka ${PROJECT_SOURCE_DIR}/.deps/sources/cmocka)
file(CONFIGURE OUTPUT cmocka/cmocka.h CONTENT [[
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include_next <cmocka.h>
#define assert_int_in_range assert_in_range
]])
add_library(cmocka STATIC EXCLUDE_FROM_ALL ${cmocka}/src/cmocka.c)
target_include_directories(cmocka SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/cmocka ${cmocka}/include)
target_compile_definitions(cmocka PRIVATE HAVE_MALLOC_H HAVE_INTTYPES_H HAVE_SIGNAL_H HAVE_STRINGS_H)
target_compile_options(cmocka PRIVATE -w)

add_custom_target(foreign_tests)
function(foreign_test name)
    list(TRANSFORM ARGN PREPEND ${tests}/)
    file(GLOB sources ${ARGN})
    add_executable(test_${name} EXCLUDE_FROM_ALL ${sources})
    set_property(TARGET test_${name} PROPERTY RUNTIME_OUTPUT_DIRECTORY foreign)
    target_link_libraries(test_${name} PRIVATE test_support)
    add_dependencies(foreign_tests test_${name})
endfunction()

add_library(test_support STATIC EXCLUDE_FROM_ALL ${tests}/support/support.c ${tests}/support/compare.c)
target_include_directories(test_support PUBLIC ${tests})
target_link_libraries(test_support PUBLIC weft_static cmocka)
target_compile_options(test_support PUBLIC -std=c11 -O1)

foreign_test(ops ops/*.c)
foreign_test(cpu_math cpu_math/test_math.c cpu_math/products.c cpu_math/convolutions.c
    cpu_math/attention.c)
foreign_test(accuracy numerics/test_accuracy.c)
foreign_test(hard_values numerics/test_hard_values.c numerics/extremes.c)
foreign_test(files platforms/test_files.c)
target_link_libraries(test_files PRIVATE weft_file)
if(WIN32) # QEMU does not emulate a child program.
    foreign_test(os platforms/test_os.c)
    target_link_libraries(test_os PRIVATE weft_file)
    foreign_test(assemble dxbc/assemble.c dxbc/assembler.c dxbc/container_writer.c)
    target_link_libraries(test_assemble PRIVATE weft_file)
    add_executable(use_dlls EXCLUDE_FROM_ALL ${tests}/platforms/use_dlls.c)
    target_link_libraries(use_dlls PRIVATE weft weft_cblas)
    add_dependencies(foreign_tests use_dlls)
endif()
