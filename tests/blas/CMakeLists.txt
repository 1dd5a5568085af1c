set(openblas ${PROJECT_SOURCE_DIR}/.deps/build/lib)

weft_test(blas_openblas SOURCES test_openblas.c routines.c trial.c arrays.c
    LINK test_support ${CMAKE_DL_LIBS})
target_compile_definitions(test_blas_openblas PRIVATE OPENBLAS_PATH="${openblas}/libopenblas.so.0")
add_test(NAME blas_openblas_double COMMAND test_blas_openblas double)
add_test(NAME blas_openblas_double_baseline COMMAND test_blas_openblas double)
weft_on_device(blas_openblas blas_openblas_double ENVIRONMENT OPENBLAS_NUM_THREADS=1)
weft_on_device(blas_openblas_double_baseline ENVIRONMENT OPENBLAS_NUM_THREADS=1 WEFT_BASELINE=1)

weft_tier(full blas_openblas_double SANITIZED)
weft_tier(full blas_openblas_double_baseline)

# A GPU's teams of threads, which a CPU adapter does not use by itself.
add_test(NAME blas_openblas_teams COMMAND test_blas_openblas)
weft_on_device(blas_openblas_teams
    ENVIRONMENT OPENBLAS_NUM_THREADS=1 WEFT_TEST_AS=discrete CMOCKA_TEST_FILTER=gemv)

weft_test(blas_fine_print SOURCES test_fine_print.c arrays.c LINK test_support)
weft_test(blas_tiles SOURCES test_tiles.c arrays.c LINK test_support)
weft_on_device(blas_fine_print blas_tiles)

weft_test(cblas SOURCES test_cblas.c LINK weft_cblas Threads::Threads)
add_test(NAME cblas_baseline COMMAND test_cblas)
add_test(NAME cblas_cpu COMMAND test_cblas)
set_tests_properties(cblas PROPERTIES ENVIRONMENT WEFT_DEVICE=wgsl)
set_tests_properties(cblas_baseline PROPERTIES ENVIRONMENT "WEFT_DEVICE=wgsl;WEFT_BASELINE=1")
set_tests_properties(cblas_cpu PROPERTIES ENVIRONMENT WEFT_BACKEND=cpu)

add_test(NAME example_conjugate_gradients COMMAND conjugate_gradients)
set_tests_properties(example_conjugate_gradients PROPERTIES
    PASS_REGULAR_EXPRESSION "greatest error in x: [0-9.]+e-1[0-9]"
    FAIL_REGULAR_EXPRESSION "Sanitizer")

# The testers are not built with the sanitizers, whose runtime must be loaded first.
if(NOT WEFT_SANITIZE)
    add_library(no_blas SHARED no_blas.c)
    target_link_libraries(no_blas PRIVATE weft_settings)
    set_target_properties(no_blas PROPERTIES OUTPUT_NAME blas SOVERSION 3)

    # An empty file stands in the way of OpenBLAS.
    set(hidden ${CMAKE_CURRENT_BINARY_DIR}/hidden)
    file(CONFIGURE OUTPUT ${hidden}/libopenblas.so.0 CONTENT "")
    weft_test(cblas_no_host SOURCES no_host.c LINK weft_cblas)
    set_tests_properties(cblas_no_host PROPERTIES
        ENVIRONMENT "WEFT_DEVICE=no such adapter;LD_LIBRARY_PATH=${hidden}"
        PASS_REGULAR_EXPRESSION "no such adapter.*no other BLAS can take the call.*aborted")

    foreach(tester xscblat1 xscblat2 xscblat3 xdcblat1 xdcblat2 xdcblat3)
        add_test(NAME netlib_${tester}
            COMMAND ${WEFT_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/run_netlib.py
                ${PROJECT_SOURCE_DIR}/.deps/netlib/${tester} $<TARGET_FILE:weft_cblas>
                $<TARGET_FILE_DIR:no_blas> ${openblas})
        set_tests_properties(netlib_${tester} PROPERTIES SKIP_RETURN_CODE 77
            ENVIRONMENT WEFT_DEVICE=wgsl)
    endforeach()
endif()
