file(GLOB cases CONFIGURE_DEPENDS cases_*.c)
add_library(op_cases STATIC ${cases} reference.c)
target_link_libraries(op_cases PUBLIC test_support)
weft_test(ops SOURCES test_ops.c record.c LINK op_cases)

# PyTorch checks what that run recorded, and the headers are checked against the cases and the docs.
add_test(NAME ops_pytorch
    COMMAND ${WEFT_TEST_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST ops ops_pytorch APPEND PROPERTY ENVIRONMENT_MODIFICATION
    WEFT_TEST_RECORDS=set:${CMAKE_CURRENT_BINARY_DIR}/records.jsonl)
set_property(TEST ops APPEND PROPERTY FIXTURES_SETUP op_records)
set_property(TEST ops_pytorch APPEND PROPERTY FIXTURES_REQUIRED op_records)

weft_on_device(ops)
weft_validated(ops)
weft_unsanitized(ops_pytorch)

# Their time is the driver's, in which the sanitizers see nothing.
add_test(NAME ops_mixed COMMAND test_ops mixed)
weft_on_device(ops_mixed)
weft_validated(ops_mixed)
add_test(NAME ops_mixed_webgpu COMMAND test_ops mixed)
weft_on_device(ops_mixed_webgpu ENVIRONMENT WEFT_BACKEND=webgpu)
weft_tier(full ops_mixed ops_mixed_webgpu)
weft_slow(ops_mixed)

# On lavapipe these two are what runs the kernels that are meant for GPUs.
add_test(NAME ops_baseline COMMAND test_ops fixed)
weft_on_device(ops_baseline ENVIRONMENT WEFT_BASELINE=1 WEFT_BACKEND=webgpu)
add_test(NAME ops_split COMMAND test_ops split)
weft_on_device(ops_split ENVIRONMENT WEFT_TEST_AS=discrete)
weft_tier(full ops_baseline ops_split SANITIZED)
weft_slow(ops)
