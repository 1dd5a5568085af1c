/* What a decoder keeps of the published model that it was made from, for generation and for its
 * export. A zeroed one is that of a decoder with no such model. */
#ifndef WF_LM_MODEL_ORIGIN_H
#define WF_LM_MODEL_ORIGIN_H

#include "base/arena.h"
#include "weft/lm.h"

typedef struct wf_origin_file {
    const char *name;
    const char *data;
    size_t size;
} wf_origin_file;

/* What generation_config.json says. A number that it does not give is 0. */
typedef struct wf_generation_defaults {
    bool greedy;
    double temperature, top_k, top_p, min_p, repetition_penalty;
    WF_LIST(int32_t) end_tokens; /* in place of the config's, if there are any */
} wf_generation_defaults;

typedef struct wf_lm_origin {
    wf_arena arena;
    WF_LIST(wf_origin_file) files;
    const char *dtype;                   /* of its largest tensor, as safetensors spells it */
    WF_LIST(weft_metadata) other_dtypes; /* of the tensors that have another, by their names */
    wf_generation_defaults generation;
    /* What the decoder has been trained on since, which taught it other tokens to end with. */
    bool learned_texts, learned_chats;
} wf_lm_origin;

void wf_origin_note_training(wf_lm_origin *origin, const weft_lm_recipe *recipe);

enum {
    WF_TRAINING_NOTES = 2
};

/* The same as a file's metadata. The first gives the number of notes. */
int wf_origin_write_training(const wf_lm_origin *origin, weft_metadata notes[WF_TRAINING_NOTES]);
void wf_origin_read_training(wf_lm_origin *origin, const weft_safetensors *file);

/* The token that ended each text on which a published model was tuned, or WEFT_NO_TOKEN. The
 * tokenizer may be NULL. */
int32_t wf_origin_text_end(const wf_lm_origin *origin, const weft_tokenizer *tokenizer);

#endif
