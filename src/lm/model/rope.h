/* RoPE, and the ways in which it is scaled. Each config here has its defaults filled in. */
#ifndef WF_LM_MODEL_ROPE_H
#define WF_LM_MODEL_ROPE_H

#include "weft/lm.h"

typedef struct wf_rotation {
    weft_tensor frequencies; /* f32 [pairs] */
    double gain;
} wf_rotation;

weft_status wf_rope_check(const weft_lm_config *config);

/* What a `rope_gain` of 0 stands for. */
double wf_rope_usual_gain(const weft_lm_config *config);

/* YaRN's gain for a factor, of which `strength` is usually 1. */
double wf_yarn_gain(double factor, double strength);

/* The most tokens that a text can have before LongRoPE turns all of them in another way. */
static inline int64_t wf_rope_short_length(const weft_lm_config *config) {
    return config->rope_scaling == WEFT_LM_SCALING_LONGROPE ? config->rope_context : INT64_MAX;
}

/* That of the layers with a window, or of those with none. `text_length` is i32 [1]. */
wf_rotation wf_rotation_of(const weft_lm_config *config, bool windowed, weft_tensor text_length);

/* Turns heads [batch, positions, heads, head width] by i32 `positions`. */
weft_tensor wf_rotate(weft_tensor heads, weft_tensor positions, wf_rotation rotation);

#endif
