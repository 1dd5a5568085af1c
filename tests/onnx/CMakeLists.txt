# The full tier also runs this on the node tests of the onnx package. It leaves out the rest of
# libweft_io, so that it can be copied to a machine without those libraries.
add_executable(run_onnx_cases run_cases.c ${PROJECT_SOURCE_DIR}/src/io/load/onnx_file.c)
target_link_libraries(run_onnx_cases PRIVATE weft_settings test_support weft_file)

foreach(name bad_files command exact limits ops)
    add_test(NAME onnx_${name}
        COMMAND ${WEFT_TEST_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/test_onnx_${name}.py)
    weft_on_device(onnx_${name} ENVIRONMENT WEFT_BUILD=${PROJECT_BINARY_DIR})
endforeach()

# Lavapipe is slow to compile so many kernels, so the quick tier runs these on the CPU backend.
weft_pytest(onnx_contrib test_onnx_contrib.py)
weft_pytest(onnx_contrib_wgsl test_onnx_contrib.py)
set_property(TEST onnx_contrib APPEND PROPERTY ENVIRONMENT WEFT_DEVICE=cpu)
set_property(TEST onnx_contrib_wgsl APPEND PROPERTY ENVIRONMENT WEFT_DEVICE=wgsl)
weft_tier(full onnx_contrib_wgsl)

weft_pytest(onnx_growing test_onnx_growing.py)
weft_pytest(onnx_growing_wgsl test_onnx_growing.py)
set_property(TEST onnx_growing APPEND PROPERTY ENVIRONMENT WEFT_DEVICE=cpu)
set_property(TEST onnx_growing_wgsl APPEND PROPERTY ENVIRONMENT WEFT_DEVICE=wgsl)
weft_tier(full onnx_growing_wgsl)
weft_unsanitized(onnx_growing onnx_growing_wgsl) # Python cannot load a sanitized library

add_test(NAME onnx_nodes COMMAND ${WEFT_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/node_tests.py)
weft_pytest(published_onnx published_models.py -s)
set_property(TEST onnx_nodes published_onnx PROPERTY
    ENVIRONMENT WEFT_BUILD=${PROJECT_BINARY_DIR} WEFT_DEVICE=wgsl)
weft_tier(full onnx_nodes)
weft_pytest(published_onnx_deployed deployed_models.py -s)
set_property(TEST published_onnx_deployed APPEND PROPERTY ENVIRONMENT WEFT_DEVICE=cpu)
weft_tier(published published_onnx published_onnx_deployed)

set(models ${CMAKE_CURRENT_BINARY_DIR}/models)
add_test(NAME onnx_models COMMAND ${WEFT_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/small_models.py ${models})
set_tests_properties(onnx_models PROPERTIES FIXTURES_SETUP onnx_models)

foreach(name library stages values)
    weft_test(onnx_${name} SOURCES test_${name}.c LINK test_support weft_io weft_file)
    target_compile_definitions(test_onnx_${name} PRIVATE MODELS="${models}/")
    weft_on_device(onnx_${name})
    set_property(TEST onnx_${name} APPEND PROPERTY FIXTURES_REQUIRED onnx_models)
endforeach()
