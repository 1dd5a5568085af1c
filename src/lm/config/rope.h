/* RoPE, and the ways in which it is scaled. Each config here has its defaults filled in. */
#ifndef WF_LM_CONFIG_ROPE_H
#define WF_LM_CONFIG_ROPE_H

#include "weft/lm.h"

typedef struct wf_rotation {
    weft_tensor frequencies; /* f32 [pairs], or [texts, pairs] where they differ between texts */
    double gain;
} wf_rotation;

weft_status wf_rope_check(const weft_lm_config *config);

/* What a `rope_gain` of 0 stands for. */
double wf_rope_usual_gain(const weft_lm_config *config);

/* How many times slower a pair turns under any scaling but LongRoPE. */
double wf_rope_slowing(const weft_lm_config *config, int64_t pair);

/* YaRN's gain for a factor, of which `strength` is usually 1. */
double wf_yarn_gain(double factor, double strength);

/* The most tokens that a text can have before LongRoPE turns all of them in another way. */
static inline int64_t wf_rope_short_length(const weft_lm_config *config) {
    return config->rope_scaling == WEFT_LM_SCALING_LONGROPE ? config->rope_context : INT64_MAX;
}

/* That of the layers with a window, or of those with none. `text_length` is i32 [texts]. */
wf_rotation wf_rotation_of(const weft_lm_config *config, bool windowed, weft_tensor text_length);

/* Turns heads [batch, positions, heads, head width] by their `places`, which are i32 [batch,
 * positions], or with NULL count from 0 on. */
weft_tensor wf_rotate(weft_tensor heads, weft_tensor places, wf_rotation rotation);

/* The cosines and sines of i32 `positions` [rows], times the gain: [rows, 2, pairs]. */
weft_tensor wf_turns_at(weft_tensor positions, wf_rotation rotation);

#endif
