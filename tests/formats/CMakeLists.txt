weft_test(safetensors SOURCES test_safetensors.c LINK weft_io_shared weft_base)
weft_test(checkpoint SOURCES test_checkpoint.c LINK test_support weft_io weft_file)
