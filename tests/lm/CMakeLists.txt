weft_test(lm SOURCES test_lm.c LINK weft_static weft_io weft_file)

weft_test(generation SOURCES test_generation.c LINK test_support)
weft_on_device(generation)
add_test(NAME generation_discrete COMMAND test_generation)
set_tests_properties(generation_discrete PROPERTIES ENVIRONMENT CMOCKA_TEST_FILTER=bursts*)
weft_on_device(generation_discrete ENVIRONMENT WEFT_TEST_AS=discrete)

weft_test(batches SOURCES test_batches.c LINK test_support weft_io weft_file)
weft_test(tuning SOURCES test_tuning.c LINK test_support weft_io weft_file)
weft_on_device(tuning)

weft_test(narrow SOURCES test_narrow.c LINK test_support)
weft_on_device(narrow)

weft_test(families SOURCES test_families.c LINK test_support weft_io weft_file)
weft_test(routed SOURCES test_routed.c LINK test_support)
weft_on_device(routed)
