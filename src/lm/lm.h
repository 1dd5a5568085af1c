#ifndef WF_LM_LM_H
#define WF_LM_LM_H

#include "weft/lm.h"

enum {
    WF_MOST_END_TOKENS = 8
};

struct weft_lm {
    weft_lm_config config;
    weft_model *model;
    int32_t end_tokens[WF_MOST_END_TOKENS]; /* of an imported model */
    int end_token_count;
    struct wf_session *session; /* of the latest generation */
};

bool wf_lm_is_end(const weft_lm *lm, int32_t id);

/* Fails if an id is outside the vocabulary. */
weft_status wf_lm_check_ids(const weft_lm *lm, const int32_t *ids, size_t count);

#endif
