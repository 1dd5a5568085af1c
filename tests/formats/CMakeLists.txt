weft_test(safetensors SOURCES test_safetensors.c LINK weft_io_shared weft_base)
