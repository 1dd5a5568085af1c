# Each example is one file, and becomes build/examples/<name>.
file(GLOB examples CONFIGURE_DEPENDS *.c)
foreach(source ${examples})
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE weft_io_shared weft_settings)
endforeach()
target_link_libraries(frame_loop PRIVATE weft_webgpu)

# A test that runs an example, whose output must match. tests/blas and tests/ocr run their own.
function(example_prints name pattern)
    add_test(NAME example_${name} COMMAND ${name})
    set_tests_properties(example_${name} PROPERTIES
        PASS_REGULAR_EXPRESSION "${pattern}" FAIL_REGULAR_EXPRESSION "Sanitizer")
endfunction()

if(WEFT_TESTS)
    example_prints(fit_curve "step 500: loss 0[.]00")
    example_prints(run_dxbc "20. = 0[.]00.*40. = 0[.]30.*60. = 0[.]70.*80. = 1[.]00")
    example_prints(addition "right: (99[0-9]|1000) of 1000 unseen sums.*ones [|] +[0-9]")
    example_prints(classify_images "3[0-2] of 32 new")
    example_prints(custom_kernel "cubes: 1 8 27 64.*slopes: 3 12 27 48")
    example_prints(frame_loop "reading 3: brightness 0[.][3-6]")
    set_tests_properties(example_run_dxbc example_custom_kernel PROPERTIES
        ENVIRONMENT WEFT_DEVICE=wgsl)
endif()
