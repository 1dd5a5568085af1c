#include "lm/model/origin.h"

#define LEARNED_TEXTS "learned_texts"
#define LEARNED_CHATS "learned_chats"

void wf_origin_note_training(wf_lm_origin *origin, const weft_lm_recipe *recipe) {
    origin->learned_chats |= recipe->replies_only;
    origin->learned_texts |= !recipe->replies_only;
}

int wf_origin_write_training(const wf_lm_origin *origin, weft_metadata notes[WF_TRAINING_NOTES]) {
    int count = 0;
    if (origin->learned_texts)
        notes[count++] = (weft_metadata){LEARNED_TEXTS, "true"};
    if (origin->learned_chats)
        notes[count++] = (weft_metadata){LEARNED_CHATS, "true"};
    return count;
}

void wf_origin_read_training(wf_lm_origin *origin, const weft_safetensors *file) {
    origin->learned_texts |= weft_safetensors_metadata(file, LEARNED_TEXTS) != NULL;
    origin->learned_chats |= weft_safetensors_metadata(file, LEARNED_CHATS) != NULL;
}

int32_t wf_origin_text_end(const wf_lm_origin *origin, const weft_tokenizer *tokenizer) {
    bool tuned = origin->files.count > 0 && origin->learned_texts;
    return tuned && tokenizer ? weft_tokenizer_end_token(tokenizer) : WEFT_NO_TOKEN;
}
