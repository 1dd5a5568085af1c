weft_test(safetensors SOURCES test_safetensors.c LINK weft_io_shared weft_base)
weft_test(checkpoint SOURCES test_checkpoint.c LINK test_support weft_io weft_file)

# NumPy and PyTorch write files for this program to read, and read those that it writes.
add_executable(convert_tensors convert.c)
target_link_libraries(convert_tensors PRIVATE weft_settings weft_static weft_io weft_file)
add_test(NAME tensor_files
    COMMAND ${WEFT_TEST_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/test_tensor_files.py)
set_tests_properties(tensor_files PROPERTIES ENVIRONMENT
    "WEFT_CONVERT=$<TARGET_FILE:convert_tensors>;WEFT=$<TARGET_FILE:weft_command>")

add_executable(codec codec.c)
target_link_libraries(codec PRIVATE weft_settings weft_static)
weft_pytest(blocks test_blocks.py)
