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

typedef WF_LIST(wf_excerpt) wf_excerpt_list;

typedef struct wf_excerpts {
    wf_arena arena;
    wf_replies replies;
    wf_excerpt_list list;
} wf_excerpts;

/* `length` is the most inputs of an excerpt. After a failure too, the caller frees the arena. */
weft_status wf_excerpts_cut(const weft_tokenizer *tokenizer, const weft_lm_data *data,
                            size_t length, wf_excerpts *excerpts);

/* The inputs of the longest. */
size_t wf_excerpts_longest(const wf_excerpts *excerpts);

/* How many excerpts are left when that share of the examples, at their end, is held out. An example
 * is `group` conversations. */
weft_status wf_excerpts_split(const wf_excerpts *excerpts, double held_share, int group,
                              size_t *kept);

static inline size_t wf_excerpt_inputs(const wf_excerpt *excerpt) {
    return excerpt->end - excerpt->start - 1;
}

#endif
