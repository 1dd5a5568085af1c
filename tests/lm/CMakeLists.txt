weft_test(lm SOURCES test_lm.c LINK weft_static weft_io weft_file)

weft_test(generation SOURCES test_generation.c LINK test_support)
weft_on_device(generation)
add_test(NAME generation_discrete COMMAND test_generation)
weft_on_device(generation_discrete ENVIRONMENT WEFT_TEST_AS=discrete)

# Only what is taken for a GPU draws on the device.
weft_test(sampling SOURCES test_sampling.c LINK test_support)
weft_on_device(sampling ENVIRONMENT WEFT_TEST_AS=discrete)

weft_test(context SOURCES test_context.c LINK test_support)
set_tests_properties(context PROPERTIES ENVIRONMENT WEFT_BACKEND=cpu)
add_test(NAME context_discrete COMMAND test_context)
set_tests_properties(context_discrete PROPERTIES ENVIRONMENT CMOCKA_TEST_FILTER=draws*)
weft_on_device(context_discrete ENVIRONMENT WEFT_TEST_AS=discrete)
weft_validated(context_discrete)
weft_tier(full context_discrete)

weft_test(batches SOURCES test_batches.c LINK test_support weft_io weft_file)
weft_test(fitting SOURCES test_fitting.c LINK test_support)
weft_test(tuning SOURCES test_tuning.c LINK test_support weft_io weft_file)
weft_on_device(tuning)

weft_test(narrow SOURCES test_narrow.c LINK test_support)
weft_on_device(narrow)

weft_test(families SOURCES test_families.c LINK test_support weft_io weft_file)
weft_test(routed SOURCES test_routed.c LINK test_support)
weft_on_device(routed)

weft_test(paged_attention SOURCES test_paged_attention.c LINK test_support)
weft_on_device(paged_attention)
weft_tier(full paged_attention)
add_test(NAME paged_attention_cpu COMMAND test_paged_attention)
set_tests_properties(paged_attention_cpu PROPERTIES ENVIRONMENT CMOCKA_TEST_FILTER=the_cpu*)
