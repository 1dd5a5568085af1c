/* Drawing the next token on the device. */
#ifndef WF_LM_GENERATE_SAMPLING_H
#define WF_LM_GENERATE_SAMPLING_H

#include "lm/model/origin.h"

/* Each needs more kernels than the one before. */
typedef enum wf_sampler {
    WF_SAMPLE_GREEDY,
    WF_SAMPLE_ALL,
    WF_SAMPLE_LIKELIEST,    /* top-k and top-p */
    WF_SAMPLE_PENALIZED = 4 /* is added to one of those */
} wf_sampler;

/* These are inputs, so that changing them compiles nothing. */
typedef struct wf_sampling {
    float inverse_temperature, top_k, top_p, log_min_p;
    float repetition_penalty, presence_penalty, frequency_penalty;
} wf_sampling;

/* What a draw leaves for the host. An f32 holds any id exactly. */
typedef struct wf_draw {
    float id, log_probability, highest_logit;
} wf_draw;

enum {
    WF_SAMPLING_FLOATS = sizeof(wf_sampling) / sizeof(float),
    WF_DRAW_FLOATS = sizeof(wf_draw) / sizeof(float)
};

weft_status wf_check_sampling(const weft_generate_options *options);

/* Fills in from a model's defaults what the caller has left out. */
void wf_add_sampling_defaults(const wf_generation_defaults *defaults,
                              weft_generate_options *options);

wf_sampler wf_choose_sampler(const weft_generate_options *options, wf_sampling *sampling);

/* Draws an i32 [1] from logits [tokens]. `sampling` is a wf_sampling, and `draw` gets a wf_draw. */
weft_tensor wf_sample(weft_tensor logits, wf_sampler sampler, weft_tensor sampling,
                      weft_tensor *draw);

/* Before a text's first draw, tells the penalties of its prompt. `model` is that of the draw's
 * graph. */
weft_status wf_sampler_start(weft_model *model, wf_sampler sampler, const int32_t *prompt,
                             int64_t length);

#endif
