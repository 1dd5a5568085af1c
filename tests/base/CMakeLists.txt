weft_test(base SOURCES test_base.c LINK weft_base weft_status)
