weft_pytest(published_ocr published_models.py -s PYTHON ${WEFT_TEST_PUBLISHED}/python)
weft_tier(published published_ocr)
weft_slow(published_ocr)

# The others use the models of toy_models.py.
set(toys ${CMAKE_CURRENT_BINARY_DIR}/toys)
add_test(NAME ocr_toys COMMAND ${WEFT_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/toy_models.py ${toys})
set_tests_properties(ocr_toys PROPERTIES FIXTURES_SETUP ocr_toys)

weft_test(ocr_host SOURCES test_host.c LINK test_support)
weft_test(ocr_order SOURCES test_order.c LINK test_support)
weft_test(ocr_page SOURCES test_page.c LINK test_support)
weft_on_device(ocr_page)
weft_test(ocr_reader SOURCES test_reader.c LINK test_support weft_file)
# Only a GPU reads lines in batches.
weft_on_device(ocr_reader ENVIRONMENT WEFT_TEST_AS=discrete WEFT_TEST_TOYS=${toys})

weft_test(ocr_load SOURCES test_load.c LINK weft_io_shared)
set_property(TEST ocr_load PROPERTY ENVIRONMENT
    WEFT_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache HF_ENDPOINT=nowhere://hub HF_HUB_OFFLINE=0)

weft_test(ocr_document SOURCES test_document.c LINK weft_io_shared)
target_compile_definitions(test_ocr_document PRIVATE TOYS="${toys}/")
set_tests_properties(ocr_document PROPERTIES FIXTURES_REQUIRED ocr_toys
    ENVIRONMENT_MODIFICATION PATH=path_list_append:${PROJECT_SOURCE_DIR}/.deps/pdf/bin)

add_test(NAME example_read_text COMMAND read_text ${toys}/page.png ${toys}/det.onnx ${toys}/rec.onnx)
set_tests_properties(example_read_text PROPERTIES
    PASS_REGULAR_EXPRESSION "%  RGB\n.*%  KKR\n" FAIL_REGULAR_EXPRESSION "Sanitizer")
set_property(TEST ocr_reader ocr_load example_read_text APPEND PROPERTY FIXTURES_REQUIRED ocr_toys)

foreach(name bench command documents formats images models)
    add_test(NAME ocr_${name}
        COMMAND ${WEFT_TEST_PYTHON} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
    set_tests_properties(ocr_${name} PROPERTIES ENVIRONMENT WEFT=$<TARGET_FILE:weft_command>)
endforeach()
