# NAME.c is the program growth_NAME, which a test_*.py here runs under `make test-growth`.
add_custom_target(growth_programs)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
    cmake_path(GET source STEM name)
    add_executable(growth_${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(growth_${name} PRIVATE test_support weft_io weft_file pthread)
    add_dependencies(growth_programs growth_${name})
endforeach()
