# The assembler, which other suites use too. It takes its tables from the translator.
add_library(dxbc_assembler STATIC assembler.c container_writer.c)
target_link_libraries(dxbc_assembler PUBLIC weft_settings weft_dxbc weft_base weft_status)
add_executable(dxbc_assemble assemble.c)
target_link_libraries(dxbc_assemble PRIVATE dxbc_assembler weft_file)

# The translator needs base alone, so its tests do not link the engine.
add_library(dxbc_harness STATIC gpu_bindings.c gpu_device.c gpu_passes.c)
target_link_libraries(dxbc_harness PUBLIC weft_dxbc weft_base weft_status weft_file weft_webgpu)

add_library(dxbc_support STATIC reference.c support.c)
target_include_directories(dxbc_support SYSTEM PRIVATE ${CMOCKA_INCLUDE})
target_link_libraries(dxbc_support PUBLIC dxbc_assembler dxbc_harness PRIVATE weft_settings)

# These run their translations on wgpu-native and keep them. Then Dawn makes a pipeline of each.
set(kept ${CMAKE_CURRENT_BINARY_DIR}/kept)
add_test(NAME dxbc_clear COMMAND ${CMAKE_COMMAND} -E rm -rf ${kept})
set_tests_properties(dxbc_clear PROPERTIES FIXTURES_SETUP dxbc_empty)
add_custom_target(dxbc_shaders)
foreach(name arithmetic decoder flow memory output stages textures)
    weft_test(dxbc_${name} SOURCES test_${name}.c LINK dxbc_support)
    add_dependencies(dxbc_shaders test_dxbc_${name})
    set_tests_properties(dxbc_${name} PROPERTIES ENVIRONMENT WEFT_DXBC_KEEP=${kept}
        FIXTURES_REQUIRED dxbc_empty FIXTURES_SETUP dxbc_kept)
endforeach()

set(lavapipe ${dependencies}/../share/vulkan/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json)
add_test(NAME dxbc_dawn COMMAND ${PROJECT_SOURCE_DIR}/.deps/test/bin/node
    ${CMAKE_CURRENT_SOURCE_DIR}/pipelines.mjs ${kept})
set_tests_properties(dxbc_dawn PROPERTIES FIXTURES_REQUIRED dxbc_kept
    ENVIRONMENT "LD_LIBRARY_PATH=${dependencies};VK_ICD_FILENAMES=${lavapipe}")
weft_unsanitized(dxbc_dawn)

weft_test(dxbc_limits SOURCES test_limits.c LINK dxbc_support)
target_compile_definitions(test_dxbc_limits PRIVATE $<$<BOOL:${WEFT_SANITIZE}>:SANITIZED>)
set_tests_properties(dxbc_limits PROPERTIES TIMEOUT 120)

add_test(NAME dxbc_command
    COMMAND ${WEFT_TEST_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/test_command.py)
set_tests_properties(dxbc_command PROPERTIES
    ENVIRONMENT "WEFT=$<TARGET_FILE:weft_command>;ASSEMBLE=$<TARGET_FILE:dxbc_assemble>")

# For check_corpus.py.
add_executable(dxbc_pipelines corpus_pipelines.c)
target_link_libraries(dxbc_pipelines PRIVATE dxbc_harness)
find_library(VULKAN_LIBRARY NAMES vulkan libvulkan.so.1 REQUIRED)
add_executable(dxbc_compare corpus_compare.c spirv_tools.c vulkan_run.c)
target_link_libraries(dxbc_compare PRIVATE dxbc_harness ${VULKAN_LIBRARY})
