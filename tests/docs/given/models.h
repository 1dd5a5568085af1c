weft_device *device;
weft_tokenizer *tokenizer;
weft_lm *lm;
bool print(const weft_lm_token *token, void *user);
