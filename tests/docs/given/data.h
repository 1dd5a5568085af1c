const char *json, *text;
size_t json_size, text_size;
weft_tokenizer *tokenizer;
weft_detokenizer *detokenizer;
