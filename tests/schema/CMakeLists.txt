add_executable(ask_matcher ask_matcher.c)
target_link_libraries(ask_matcher PRIVATE weft_static weft_io weft_file)

weft_pytest(schema test_schemas.py)
set_property(TEST schema APPEND PROPERTY ENVIRONMENT WEFT_ASK_MATCHER=$<TARGET_FILE:ask_matcher>)
