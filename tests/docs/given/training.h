weft_device *device;
weft_tokenizer *tokenizer;
weft_tokens tokens;
weft_lm *lm;
weft_lm_trainer *trainer;
const char *text;
size_t size;
bool print(const weft_lm_token *token, void *user);
