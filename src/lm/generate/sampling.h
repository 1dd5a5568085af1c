/* Drawing the next token on the device. */
#ifndef WF_LM_GENERATE_SAMPLING_H
#define WF_LM_GENERATE_SAMPLING_H

#include "weft/lm.h"

/* Each needs more kernels than the one before. */
typedef enum wf_sampler {
    WF_SAMPLE_GREEDY,
    WF_SAMPLE_ALL,
    WF_SAMPLE_LIKELIEST /* top-k and top-p */
} wf_sampler;

/* These are inputs, so that changing them compiles nothing. */
typedef struct wf_sampling {
    float inverse_temperature, top_k, top_p;
} wf_sampling;

/* What a draw leaves for the host. An f32 holds any id exactly. */
typedef struct wf_draw {
    float id, log_probability, highest_logit;
} wf_draw;

enum {
    WF_SAMPLING_FLOATS = sizeof(wf_sampling) / sizeof(float),
    WF_DRAW_FLOATS = sizeof(wf_draw) / sizeof(float)
};

wf_sampler wf_choose_sampler(const weft_generate_options *options, wf_sampling *sampling);

/* Draws an i32 [1] from logits [tokens]. `sampling` is a wf_sampling, and `draw` gets a wf_draw. */
weft_tensor wf_sample(weft_tensor logits, wf_sampler sampler, weft_tensor sampling,
                      weft_tensor *draw);

#endif
