/* The decoder's graph. */
#ifndef WF_LM_MODEL_DECODER_H
#define WF_LM_MODEL_DECODER_H

#include "weft/lm.h"

/* Where the tokens of one sequence stand in the cache: the keys and values of earlier runs, which
 * each block keeps as state. */
typedef struct wf_cache_view {
    weft_tensor positions;  /* i32 [tokens], in their text */
    weft_tensor first_slot; /* i32 [1]; the tokens take this slot and those after it */
    weft_tensor visible;    /* bool [tokens, slots] */
} wf_cache_view;

typedef struct wf_decoder_options {
    weft_lm_trace_options trace;
    const struct wf_adapter
        *adapter; /* the graph must be of its model, or of one that borrows it */
    double adapter_dropout;
    const wf_cache_view *cache;
    bool show_hidden, show_attention; /* as the outputs "hidden.N" and "attention.N" */
} wf_decoder_options;

/* The config with each zero replaced by what it stands for; a window of 0 stays. */
weft_lm_config wf_config_with_defaults(const weft_lm_config *config);

/* The rows of "attention.qkv" that give the queries (0), the keys (1) or the values (2). */
int64_t wf_qkv_rows(const weft_lm_config *config, int part);

/* Which of the keys at positions 0 ... keys - 1 each of the queries sees: bool [queries, keys]. */
weft_tensor wf_visible_keys(const weft_lm_config *config, weft_tensor query_positions,
                            int64_t keys);

/* i32 tokens [batch, positions] to the last norm's output, [batch, positions, width]. */
weft_tensor wf_decoder_body(const weft_lm_config *config, weft_tensor tokens,
                            const wf_decoder_options *options);

/* [..., width] to logits [..., vocabulary]. */
weft_tensor wf_decoder_head(const weft_lm_config *config, weft_tensor hidden);

/* The weights of that, [vocabulary, width]. */
weft_tensor wf_decoder_head_table(const weft_lm_config *config, weft_graph *graph);

#endif
