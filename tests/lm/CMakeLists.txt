weft_test(lm SOURCES test_lm.c LINK weft_static weft_io weft_file)
weft_test(tokenizer SOURCES test_tokenizer.c LINK weft_static weft_io weft_file)
