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

add_library(wgsl_kernels STATIC kernels.c)
target_compile_definitions(wgsl_kernels PUBLIC WGSL_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(wgsl_kernels PUBLIC weft_static weft_file)

weft_test(wgsl_kernels SOURCES test_kernels.c LINK wgsl_kernels test_support weft_file)
weft_on_device(wgsl_kernels ENVIRONMENT WEFT_BACKEND=webgpu)
add_test(NAME wgsl_kernels_vulkan COMMAND test_wgsl_kernels)
set_tests_properties(wgsl_kernels_vulkan PROPERTIES ENVIRONMENT WEFT_BACKEND=vulkan)
weft_validated(wgsl_kernels_vulkan)

weft_test(wgsl_compiler SOURCES test_compiler.c
    LINK wgsl_kernels wgsl_validate test_support weft_file)
target_include_directories(test_wgsl_compiler SYSTEM PRIVATE ${WEFT_spirv_INCLUDE})
