# How time and memory grow with the job. NAME.c is the program growth_NAME, which a test_*.py runs.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
    cmake_path(GET source STEM name)
    add_executable(growth_${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(growth_${name} PRIVATE test_support weft_io weft_file pthread)
    add_dependencies(full_programs growth_${name})
endforeach()

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file ${files})
    string(REGEX REPLACE "test_(.*)[.]py" "growth_\\1" name ${file})
    weft_pytest(${name} ${file} -s)
    weft_tier(full ${name})
endforeach()

# These watch a GPU's buffers and pipelines. Their thousands of kernels are not worth keeping.
set_property(TEST growth_blas growth_engine growth_onnx APPEND PROPERTY ENVIRONMENT WEFT_DEVICE=wgsl)
