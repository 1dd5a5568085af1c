#ifndef WF_LM_MODEL_LM_H
#define WF_LM_MODEL_LM_H

#include "lm/config/config.h"
#include "lm/model/origin.h"

struct weft_lm {
    weft_lm_config config;
    weft_model *model;
    int parameters; /* they are the model's first variables */
    bool loaded;    /* their values came from a file, and not from the seed */
    wf_lm_origin origin;
    weft_lm_base base;
    uint64_t base_version; /* of the weights when they were imported; else 0 */
    struct wf_adapter *adapters, *attached;
    struct weft_lm_context *contexts;     /* all that were made of it */
    struct weft_lm_context *own_context;  /* the one that weft_lm_generate keeps */
    const struct wf_context_hooks *hooks; /* once there has been one */
};

/* What a decoder asks of the layer above it. */
typedef struct wf_context_hooks {
    void (*destroy)(struct weft_lm_context *context);
    void (*drop_adapter)(weft_lm *lm, const struct wf_adapter *adapter);
} wf_context_hooks;

static inline void wf_lm_drop_own_context(weft_lm *lm) {
    if (lm->own_context)
        lm->hooks->destroy(lm->own_context);
    lm->own_context = NULL;
}

/* Those of generation_config.json, or else those of the config. */
const int32_t *wf_lm_end_tokens(const weft_lm *lm, int *count);
bool wf_lm_is_end(const weft_lm *lm, int32_t id);

/* Fails if sequences of this length, where 0 is the default, or of replies cannot be had. */
weft_status wf_lm_check_sequences(const weft_lm *lm, int64_t length, bool replies_only,
                                  const weft_tokenizer *tokenizer);

/* Fails if an id is outside the vocabulary. */
weft_status wf_lm_check_ids(const weft_lm *lm, const int32_t *ids, size_t count);

#endif
