# The npm package, under the oldest Node that it takes. js/Makefile builds it.
set(node ${PROJECT_SOURCE_DIR}/.deps/web/bin/node)
weft_made(js ${PROJECT_SOURCE_DIR}/js cases)
weft_made(playground ${PROJECT_SOURCE_DIR}/js/playground)
weft_tier(full make_playground NEEDS js)
weft_slow(make_js)

add_test(NAME ops_wasm COMMAND ${node} ${CMAKE_CURRENT_SOURCE_DIR}/run_ops.mjs)
set(tests ops_wasm)
foreach(folder js js/playground)
    cmake_path(GET folder FILENAME package)
    file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/test/*.test.mjs)
    foreach(file ${files})
        cmake_path(GET file STEM name)
        add_test(NAME ${package}_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/js
            COMMAND ${node} --test --test-reporter=spec --test-timeout=600000 ${file})
        list(APPEND tests ${package}_${name})
        if(package STREQUAL "playground")
            weft_tier(full playground_${name} NEEDS playground)
            # SwiftShader takes every core.
            set_property(TEST playground_${name} PROPERTY PROCESSORS 2)
        endif()
    endforeach()
endforeach()
weft_tier(full ${tests} NEEDS js)

# Dawn finds lavapipe through the Vulkan loader among the dependencies.
set_tests_properties(${tests} PROPERTIES
    ENVIRONMENT "LD_LIBRARY_PATH=${dependencies};WEFT_BUILD=${PROJECT_BINARY_DIR}"
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${PROJECT_SOURCE_DIR}/.deps/web/bin)
