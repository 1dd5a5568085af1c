add_library(test_support STATIC support.c compare.c)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE})
target_link_libraries(test_support PUBLIC weft_settings weft_static ${CMOCKA_LIBRARY})
