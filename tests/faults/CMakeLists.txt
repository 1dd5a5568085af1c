# The linker sends Weft's calls of the allocator to faults.c. These programs also get an arena.c of
# their own, in place of the archive's, in which each request takes a block.
add_library(test_faults OBJECT faults.c blocks.c steady_vulkan.c
    ${PROJECT_SOURCE_DIR}/src/base/arena.c)
target_compile_definitions(test_faults PRIVATE WF_ARENA_BLOCK_SIZE=1 WF_FIRST_CAPACITY=1)
target_link_libraries(test_faults PUBLIC test_support)
foreach(function malloc calloc realloc strdup free wf_wgsl_compile wf_vk_flush)
    target_link_options(test_faults INTERFACE LINKER:--wrap=${function})
endforeach()

# A program that links this has its calls of the backends go through device_faults.c.
add_library(test_device_faults OBJECT device_faults.c)
target_link_libraries(test_device_faults PUBLIC test_support)
foreach(function wf_backend_time wf_vk_allocate wf_vk_load_functions)
    target_link_options(test_device_faults INTERFACE LINKER:--wrap=${function})
endforeach()
foreach(call DeviceCreateBuffer DevicePopErrorScope DeviceCreateBindGroup DeviceCreateShaderModule
        ComputePassEncoderDispatchWorkgroups CommandEncoderFinish QueueSubmit BufferMapAsync)
    target_link_options(test_device_faults INTERFACE LINKER:--wrap=wgpu${call})
endforeach()

# test_NAME.c is the test faults_NAME. NAME.cmake, if there is one, adds to test_faults_NAME.
file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${sources})
    string(REGEX REPLACE ".*/test_(.*)[.]c$" "\\1" name ${source})
    weft_test(faults_${name} SOURCES ${source} LINK test_faults weft_io weft_file)
    weft_on_device(faults_${name})
    include(${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake OPTIONAL)
endforeach()

foreach(name engine_host engine_device)
    add_test(NAME faults_${name}_slow COMMAND test_faults_${name} slow)
    weft_tier(full faults_${name}_slow)
endforeach()
weft_on_device(faults_engine_device_slow)
weft_tier(full faults_engine_device_webgpu SANITIZED)

# Only two of the sweeps of language models are about the device.
add_test(NAME faults_lm_device COMMAND test_faults_lm_runs)
weft_on_device(faults_lm_device ENVIRONMENT CMOCKA_TEST_FILTER=*device*)
set_property(TEST faults_lm_runs faults_lm_files APPEND PROPERTY ENVIRONMENT WEFT_BACKEND=cpu)
set_property(TEST faults_lm_runs APPEND PROPERTY ENVIRONMENT CMOCKA_SKIP_FILTER=*device*)
weft_tier(full faults_lm_runs faults_lm_device SANITIZED)
weft_slow(faults_lm_runs)

# A copy of the command whose writing can be stopped at each stage.
add_executable(faulty_weft command_faults.c $<TARGET_OBJECTS:weft_command>)
target_link_libraries(faulty_weft PRIVATE weft_static weft_io weft_file
    $<TARGET_NAME_IF_EXISTS:MPI::MPI_C>)
add_dependencies(faulty_weft weft_command dxbc_assemble)
foreach(call mkdir fopen write fsync rename remove malloc calloc realloc)
    target_link_options(faulty_weft PRIVATE LINKER:--wrap=${call})
endforeach()
add_test(NAME faults_commands
    COMMAND ${WEFT_TEST_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/test_commands.py)
set_tests_properties(faults_commands PROPERTIES ENVIRONMENT WEFT_BUILD=${PROJECT_BINARY_DIR})

# AddressSanitizer takes terabytes of address space, so it cannot start under such a limit.
if(NOT WEFT_SANITIZE)
    add_test(NAME faults_ulimit
        COMMAND ${WEFT_TEST_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/test_ulimit.py)
    set_tests_properties(faults_ulimit PROPERTIES ENVIRONMENT WEFT=$<TARGET_FILE:weft_command>)
endif()
