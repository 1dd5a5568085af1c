/* Conversations as sequences. One that fits a sequence is one excerpt. A longer one is several,
 * which overlap so that each reply has what led up to it. Each token of a reply is a target once.
 */
#ifndef WF_LM_TRAIN_EXCERPTS_H
#define WF_LM_TRAIN_EXCERPTS_H

#include "tokenizer/tokenizer.h"
#include "weft/lm.h"

typedef struct wf_excerpt {
    size_t start, first_target, end; /* places among the tokens */
    size_t targets;
    const wf_reply *reply; /* that its first target is of; later ones are of those after it */
} wf_excerpt;

typedef struct wf_excerpts {
    wf_arena arena;
    wf_replies replies;
    WF_LIST(wf_excerpt) list;
    size_t *order;   /* of the excerpts in one epoch */
    uint64_t epochs; /* up to and with that one; 0 before the first */
} wf_excerpts;

/* Lowers `length`, the most inputs of an excerpt, if none needs it all. After a failure too, the
 * caller frees the excerpts. */
weft_status wf_excerpts_cut(const weft_tokenizer *tokenizer, const weft_lm_data *data,
                            size_t *length, wf_excerpts **excerpts);
void wf_excerpts_free(wf_excerpts *excerpts);

/* How many excerpts are left when that share of the conversations, at their end, is held out. */
weft_status wf_excerpts_split(const wf_excerpts *excerpts, double held_share, size_t *kept);

/* Sequence n of a run. Each epoch has each of the first `kept` once, in an order of its own. */
const wf_excerpt *wf_excerpts_draw(wf_excerpts *excerpts, size_t kept, uint64_t seed,
                                   uint64_t sequence);

static inline size_t wf_excerpt_inputs(const wf_excerpt *excerpt) {
    return excerpt->end - excerpt->start - 1;
}

#endif
