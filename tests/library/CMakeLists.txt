weft_test(library SOURCES test_library.c LINK test_support weft_io weft_file)

add_executable(train_from_files train_from_files.c)
target_link_libraries(train_from_files PRIVATE test_support weft_io weft_file)
add_test(NAME library_pytorch
    COMMAND ${WEFT_TEST_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/test_training.py)
weft_on_device(library)
weft_on_device(library_pytorch ENVIRONMENT WEFT_TRAIN=$<TARGET_FILE:train_from_files>)
