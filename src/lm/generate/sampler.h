/* Draws a token for each row of a batch, on the device. It owns the batch's tokens, positions and
 * logits, and a draw moves the first two on. So steps follow each other with no word from the host.
 */
#ifndef WF_LM_GENERATE_SAMPLER_H
#define WF_LM_GENERATE_SAMPLER_H

#include "lm/generate/sampling.h"
#include "weft/program.h"

enum {
    WF_MOST_BURST = 32
};

typedef struct wf_sampler wf_sampler;

typedef struct wf_sampler_size {
    int64_t rows, vocabulary;
    int64_t choices; /* only ids below this are drawn */
} wf_sampler_size;

typedef struct wf_sampler_row {
    wf_draw_request request;
    int32_t token, position; /* the last of its text */
} wf_sampler_row;

weft_status wf_sampler_create(weft_device *device, wf_sampler_size size, wf_sampler **sampler);
void wf_sampler_destroy(wf_sampler *sampler);

/* The most draws between two waits. On a CPU the host draws, so there it is 1. */
int64_t wf_sampler_most_burst(const weft_device *device);

/* Makes one of a program's ports "last_tokens", "last_positions" and "logits" the sampler's. */
weft_status wf_sampler_connect(wf_sampler *sampler, weft_program *program, const char *port);

/* Sets the tokens and the positions. The rows after the first `count` are padding. */
weft_status wf_sampler_feed(wf_sampler *sampler, const wf_sampler_row *rows, int64_t count);

/* Runs the program and draws for those rows, `steps` times, and waits. */
weft_status wf_sampler_run(wf_sampler *sampler, weft_program *program, const wf_sampler_row *rows,
                           int64_t count, int64_t steps);

const wf_draw *wf_sampler_draw(const wf_sampler *sampler, int64_t row, int64_t step);

/* A row's logits in the last step. They stay until the next call. */
weft_status wf_sampler_logits(wf_sampler *sampler, int64_t row, const float **logits);

#endif
