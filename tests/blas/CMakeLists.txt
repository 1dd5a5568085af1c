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
weft_test(blas_numbers SOURCES test_numbers.c LINK test_support)
weft_on_device(blas_fine_print blas_tiles blas_numbers)
add_test(NAME blas_numbers_cpu COMMAND test_blas_numbers)
set_tests_properties(blas_numbers_cpu PROPERTIES
    ENVIRONMENT "WEFT_BACKEND=cpu;CMOCKA_SKIP_FILTER=*tensor_cores")

weft_test(cblas SOURCES test_cblas.c LINK weft_cblas Threads::Threads)
add_test(NAME cblas_baseline COMMAND test_cblas)
add_test(NAME cblas_cpu COMMAND test_cblas)
set_tests_properties(cblas PROPERTIES ENVIRONMENT WEFT_DEVICE=wgsl)
set_tests_properties(cblas_baseline PROPERTIES ENVIRONMENT "WEFT_DEVICE=wgsl;WEFT_BASELINE=1")
set_tests_properties(cblas_cpu PROPERTIES ENVIRONMENT WEFT_BACKEND=cpu)
set_property(TEST cblas cblas_baseline cblas_cpu APPEND PROPERTY ENVIRONMENT WEFT_BLAS=device)

foreach(side auto device)
    add_test(NAME cblas_no_device_${side} COMMAND test_cblas no-device)
    set_tests_properties(cblas_no_device_${side} PROPERTIES
        ENVIRONMENT "WEFT_BLAS=${side};WEFT_DEVICE=no such adapter")
endforeach()

weft_test(cblas_costs SOURCES test_costs.c ${PROJECT_SOURCE_DIR}/src/blas/cblas/costs.c)

# The default routing, over a host whose BLAS is slow.
add_library(slow_blas SHARED slow_blas.c)
target_link_libraries(slow_blas PRIVATE weft_settings)
weft_test(cblas_routing SOURCES test_routing.c LINK weft_cblas slow_blas)
set_tests_properties(cblas_routing PROPERTIES ENVIRONMENT WEFT_DEVICE=wgsl)

weft_test(cblas_lu SOURCES test_lu.c LINK weft_cblas weft_base weft_status ${CMAKE_DL_LIBS})
target_compile_definitions(test_cblas_lu PRIVATE OPENBLAS_PATH="${openblas}/libopenblas.so.0")
set_tests_properties(cblas_lu PROPERTIES FAIL_REGULAR_EXPRESSION "FAILED|Sanitizer"
    PASS_REGULAR_EXPRESSION "dgemm_: [1-9][0-9]* on the device"
    ENVIRONMENT "WEFT_BLAS=device;WEFT_BLAS_REPORT=1;WEFT_BACKEND=cpu;OPENBLAS_NUM_THREADS=1")

# This one has the default routing. In the others, no call may reach the host.
weft_test(cblas_fortran SOURCES test_fortran.c LINK weft_cblas weft_base weft_status ${CMAKE_DL_LIBS})
target_compile_definitions(test_cblas_fortran PRIVATE OPENBLAS_PATH="${openblas}/libopenblas.so.0")
function(weft_forced name arguments)
    add_test(NAME cblas_fortran_${name} COMMAND test_cblas_fortran ${arguments})
    set_tests_properties(cblas_fortran_${name} PROPERTIES FAIL_REGULAR_EXPRESSION "runs on the host"
        ENVIRONMENT "WEFT_BLAS=device;OPENBLAS_NUM_THREADS=1;${ARGN}")
endfunction()
weft_forced(complex "cz" WEFT_DEVICE=wgsl)
weft_forced(baseline "z" WEFT_DEVICE=wgsl WEFT_BASELINE=1)
weft_forced(cpu "sdcz" WEFT_BACKEND=cpu)
# Each operand is larger than the device's memory.
weft_forced(tiles "z;270;products" WEFT_DEVICE=wgsl WEFT_MEMORY_MIB=1)
weft_forced(real_tiles "s;520;products" WEFT_DEVICE=wgsl WEFT_MEMORY_MIB=1)
weft_tier(full cblas_fortran_complex cblas_fortran_baseline cblas_fortran_real_tiles)

add_executable(bench_cblas ${PROJECT_SOURCE_DIR}/bench/cblas.c)
target_link_libraries(bench_cblas PRIVATE weft_settings weft_cblas m ${CMAKE_DL_LIBS})
target_compile_definitions(bench_cblas PRIVATE OPENBLAS_PATH="${openblas}/libopenblas.so.0")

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
        ENVIRONMENT "WEFT_BLAS=device;WEFT_DEVICE=no such adapter;LD_LIBRARY_PATH=${hidden}"
        PASS_REGULAR_EXPRESSION "no such adapter.*no other BLAS can take the call.*aborted")

    add_test(NAME cblas_only_weft COMMAND test_cblas_no_host)
    set_tests_properties(cblas_only_weft PROPERTIES
        ENVIRONMENT "WEFT_BACKEND=cpu;LD_LIBRARY_PATH=${hidden}"
        PASS_REGULAR_EXPRESSION "runs on Weft's device.*returned 1")

    set(netlib ${PROJECT_SOURCE_DIR}/.deps/netlib)
    set(run_netlib ${WEFT_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/run_netlib.py)

    # weft_netlib(<name> <tester> <folder of libblas.so.3> [--short])
    function(weft_netlib name tester blas)
        add_test(NAME ${name} COMMAND
            ${run_netlib} ${netlib}/${tester} $<TARGET_FILE:weft_cblas> ${blas} ${openblas} ${ARGN})
        set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT WEFT_DEVICE=wgsl)
    endfunction()

    # `make test-linalg` gives every tester its whole input.
    foreach(precision s d c z)
        foreach(level 1 2 3)
            set(cblas x${precision}cblat${level})
            set(fortran xblat${level}${precision})
            if(precision MATCHES "[sd]")
                weft_netlib(netlib_${cblas} ${cblas} $<TARGET_FILE_DIR:no_blas>)
            else()
                weft_netlib(netlib_${cblas} ${cblas} $<TARGET_FILE_DIR:no_blas> --short)
            endif()
            weft_netlib(netlib_${fortran} ${fortran} $<TARGET_FILE_DIR:no_blas> --short)
        endforeach()
    endforeach()

    # conda's NumPy, and then pip's.
    weft_pytest(cblas_numpy test_numpy.py)
    weft_pytest(cblas_numpy_wheel test_numpy.py PYTHON ${WEFT_TEST_PUBLISHED}/python)
    weft_tier(published cblas_numpy_wheel)

    set(as_blas ${CMAKE_CURRENT_BINARY_DIR}/openblas)
    file(MAKE_DIRECTORY ${as_blas})
    file(CREATE_LINK ${openblas}/libopenblas.so.0 ${as_blas}/libblas.so.3 SYMBOLIC)
    weft_netlib(lapack_double lapack/xlintstd ${as_blas} --short)
    weft_tier(full lapack_double)
endif()
