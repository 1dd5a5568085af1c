# The op cases as WebAssembly, under the oldest Node that the package takes. `make test` builds
# them with js/Makefile. No sanitizer reaches into them, so that build does not run them again.
if(NOT WEFT_SANITIZE)
    add_test(NAME ops_wasm COMMAND ${PROJECT_SOURCE_DIR}/.deps/web/bin/node
        ${CMAKE_CURRENT_SOURCE_DIR}/run_ops.mjs)
    # Lavapipe compiles twice as fast when it does not optimise.
    set_tests_properties(ops_wasm PROPERTIES
        ENVIRONMENT "LD_LIBRARY_PATH=${dependencies};GALLIVM_PERF=nopt")
endif()
