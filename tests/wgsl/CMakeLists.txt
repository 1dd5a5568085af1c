find_library(SPIRV_TOOLS_LIBRARY SPIRV-Tools-shared REQUIRED)
find_path(SPIRV_TOOLS_INCLUDE spirv-tools/libspirv.h REQUIRED)
add_library(wgsl_validate STATIC validate.c)
target_include_directories(wgsl_validate SYSTEM PRIVATE ${SPIRV_TOOLS_INCLUDE})
target_link_libraries(wgsl_validate PUBLIC weft_static ${SPIRV_TOOLS_LIBRARY})

add_executable(wgsl_compile compile.c)
target_link_libraries(wgsl_compile PRIVATE wgsl_validate weft_file)

# Like "dawn", this takes every kernel that the other tests have left.
add_test(NAME spirv COMMAND wgsl_compile ${WEFT_TEST_KERNELS})
set_tests_properties(spirv PROPERTIES FIXTURES_CLEANUP kernels)
