/* The inside of contexts and sequences. context.c and sequence.c keep them, memory.c shares the
 * cache out among the sequences, and step.c runs them. */
#ifndef WF_LM_GENERATE_CONTEXT_H
#define WF_LM_GENERATE_CONTEXT_H

#include "lm/generate/generation.h"
#include "lm/generate/runner.h"

struct weft_lm_sequence {
    weft_lm_sequence_info info;
    weft_lm_context *context;
    wf_adapter *adapter;
    int32_t *tokens;
    int64_t room;        /* in those, and in the table's entries */
    wf_page_table table; /* never holds the last token, whose logits come of reading it */
    wf_generation generation;
    uint64_t generation_id;
    uint32_t *mask;
    bool is_masked;
    wf_variant *variant; /* during a step */
    bool has_run;        /* in this step */
    weft_lm_sequence *next;
};

struct weft_lm_context {
    weft_lm_context_info info;
    const weft_tokenizer *tokenizer; /* or NULL */
    weft_token_trie *trie;           /* of that, once a schema has needed it */
    wf_runner runner;
    wf_pages pages;
    int64_t most_pages;
    bool lacks_memory; /* a growth has failed since a sequence was last started */
    int64_t longest;   /* the most tokens that one sequence can have read */
    /* The live ones are in the order of their starts, which is that of their claims to pages. */
    weft_lm_sequence *sequences;
    wf_run_batch batch;
    weft_lm_sequence *members[WF_MOST_BATCH]; /* of that */
    weft_lm_context *next;                    /* of its decoder */
};

static inline int64_t wf_length_of(const weft_lm_sequence *sequence) {
    return (int64_t)sequence->info.length;
}

static inline bool wf_is_live(const weft_lm_sequence *sequence) {
    return sequence->info.state == WEFT_LM_LIVE;
}

/* What sets the length of the longest sequence. */
static inline const char *wf_limit_of(const weft_lm_context *context) {
    return context->longest < context->runner.lm->config.context ? "KV cache" : "model's context";
}

/* ---- context.c ---- */

/* How many ids can be drawn: those that the tokenizer, if there is one, can spell. */
int64_t wf_choices_of(const weft_lm *lm, const weft_tokenizer *tokenizer);

/* ---- sequence.c ---- */

/* Makes room on the host for `length` tokens. */
weft_status wf_sequence_reserve(weft_lm_sequence *sequence, int64_t length);

/* Gives it the first claim to pages, or the last. */
void wf_sequence_move(weft_lm_sequence *sequence, bool to_front);

/* Appends the options' prompt, or a line break where there would be no token at all. */
weft_status wf_sequence_take_prompt(weft_lm_sequence *sequence,
                                    const weft_generate_options *options);

/* ---- structured.c ---- */

/* weft_lm_sequence_allow, even if it has a schema. */
weft_status wf_sequence_set_mask(weft_lm_sequence *sequence, const uint32_t *mask, size_t count);

/* Gives a generation that has a schema its matcher. */
weft_status wf_open_matcher(weft_lm_context *context, wf_generation *generation);

/* Masks the next draw of a live sequence by its schema, if it has one, or else ends it as stuck. */
void wf_sequence_follow_schema(weft_lm_sequence *sequence);

/* ---- memory.c ---- */

/* Brings the figures of weft_lm_context_describe up to date. */
void wf_context_recount(weft_lm_context *context);

weft_status wf_context_grow(weft_lm_context *context, int64_t pages);

/* Makes the slots up to `length` a sequence's to write, if need be by growing the cache or at the
 * cost of sequences with later claims. It is not `granted` while earlier ones hold too much. */
weft_status wf_sequence_claim(weft_lm_sequence *sequence, int64_t length, bool *granted);

#endif
