# Each example is one file, and becomes build/examples/<name>.
file(GLOB examples CONFIGURE_DEPENDS *.c)
foreach(source ${examples})
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE weft_io_shared weft_settings)
endforeach()

if(WEFT_TESTS)
    add_test(NAME example_fit_curve COMMAND fit_curve)
    set_tests_properties(example_fit_curve PROPERTIES
        PASS_REGULAR_EXPRESSION "step 500: loss 0[.]00" FAIL_REGULAR_EXPRESSION "Sanitizer")
    add_test(NAME example_run_dxbc COMMAND run_dxbc)
    set_tests_properties(example_run_dxbc PROPERTIES
        PASS_REGULAR_EXPRESSION "20. = 0[.]00.*40. = 0[.]30.*60. = 0[.]70.*80. = 1[.]00"
        FAIL_REGULAR_EXPRESSION "Sanitizer")
endif()
