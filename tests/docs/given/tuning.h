weft_tokenizer *tokenizer;
weft_lm *lm;
weft_lm_trainer *trainer;
weft_chat *chats;
size_t count;
