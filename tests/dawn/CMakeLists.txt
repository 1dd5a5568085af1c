set(script ${CMAKE_CURRENT_SOURCE_DIR}/compile_kernels.mjs)
add_test(NAME dawn_start COMMAND ${WEFT_TEST_NODE} ${script} --clear ${WEFT_TEST_KERNELS})
add_test(NAME dawn COMMAND ${WEFT_TEST_NODE} ${script} ${WEFT_TEST_KERNELS})
set_tests_properties(dawn_start PROPERTIES FIXTURES_SETUP kernels)

# Dawn finds lavapipe through the Vulkan loader among the dependencies.
set_tests_properties(dawn PROPERTIES FIXTURES_CLEANUP kernels ENVIRONMENT LD_LIBRARY_PATH=${dependencies})
weft_unsanitized(dawn)
