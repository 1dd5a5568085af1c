/* The decoder's graph. */
#ifndef WF_LM_MODEL_DECODER_H
#define WF_LM_MODEL_DECODER_H

#include "lm/model/cache.h"

typedef struct wf_decoder_options {
    weft_lm_trace_options trace;
    const struct wf_adapter
        *adapter; /* the graph must be of its model, or of one that borrows it */
    double adapter_dropout;
    const wf_cache_view *cache;       /* with one, the tokens are [1, rows] */
    bool show_hidden, show_attention; /* as the outputs "hidden.N" and "attention.N" */
    /* For LongRoPE: i32 [1], or with a cache one for each row. The default is the number of
     * positions. */
    weft_tensor text_length;
    /* With a `balance_loss`, `*penalty` becomes what training adds to its loss. The tokens after a
     * sequence's last target, in i32 [batch, positions], are padding. */
    weft_tensor targets, *penalty;
    /* For sequences that hold several texts: i32 [batch, positions], each token's place in its own
     * text. It sees that text alone. */
    weft_tensor places;
} wf_decoder_options;

/* i32 tokens [batch, positions] to the last norm's output over `logit_divisor`, [batch, positions,
 * width]. */
weft_tensor wf_decoder_body(const weft_lm_config *config, weft_tensor tokens,
                            const wf_decoder_options *options);

/* [..., width] to logits [..., vocabulary]. */
weft_tensor wf_decoder_head(const weft_lm_config *config, weft_tensor hidden);

/* The weights of that, [vocabulary, width]. */
weft_tensor wf_decoder_head_table(const weft_lm_config *config, weft_graph *graph);

#endif
