/* The decoder's graph. */
#ifndef WF_LM_MODEL_DECODER_H
#define WF_LM_MODEL_DECODER_H

#include "lm/model/config.h"

/* Where the tokens of one sequence stand in the cache: the keys and values of earlier runs, which
 * each block keeps as state. */
typedef struct wf_cache_view {
    weft_tensor positions;  /* i32 [tokens], in their text */
    weft_tensor first_slot; /* i32 [1]; the tokens take this slot and those after it */
    weft_tensor visible;    /* bool [tokens, slots] */
    weft_tensor in_window;  /* the same, for layers with a window */
} wf_cache_view;

typedef struct wf_decoder_options {
    weft_lm_trace_options trace;
    const struct wf_adapter
        *adapter; /* the graph must be of its model, or of one that borrows it */
    double adapter_dropout;
    const wf_cache_view *cache;
    bool show_hidden, show_attention; /* as the outputs "hidden.N" and "attention.N" */
    weft_tensor text_length; /* i32 [1], for LongRoPE; the default is the number of positions */
    /* With a `balance_loss`, `*penalty` becomes what training adds to its loss. The tokens after a
     * sequence's last target, in i32 [batch, positions], are padding. */
    weft_tensor targets, *penalty;
} wf_decoder_options;

/* Which of the keys at positions 0 ... keys - 1 each of the queries sees: bool [queries, keys]. A
 * window of 0 is none. */
weft_tensor wf_visible_keys(weft_tensor query_positions, int64_t keys, int64_t window);

/* cap * tanh(x / cap), or `x` for a cap of 0. */
weft_tensor wf_soft_cap(weft_tensor x, double cap);

/* i32 tokens [batch, positions] to the last norm's output over `logit_divisor`, [batch, positions,
 * width]. */
weft_tensor wf_decoder_body(const weft_lm_config *config, weft_tensor tokens,
                            const wf_decoder_options *options);

/* [..., width] to logits [..., vocabulary]. */
weft_tensor wf_decoder_head(const weft_lm_config *config, weft_tensor hidden);

/* The weights of that, [vocabulary, width]. */
weft_tensor wf_decoder_head_table(const weft_lm_config *config, weft_graph *graph);

#endif
