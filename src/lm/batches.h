/* Cutting tokens into batches of inputs and of the targets that follow them. */
#ifndef WF_LM_BATCHES_H
#define WF_LM_BATCHES_H

#include "weft/lm.h"

typedef struct wf_batches {
    weft_lm_data training, validation;
    size_t rows, context;
    uint64_t seed;
    int32_t *inputs, *targets; /* the latest batch, each [rows, context] */
} wf_batches;

/* Splits the data, and fails if a part is too short or a token is not of the vocabulary. */
weft_status wf_batches_split(wf_batches *batches, const weft_lm_config *config,
                             const weft_lm_recipe *recipe, const weft_lm_data *data);
weft_status wf_batches_allocate(wf_batches *batches);
void wf_batches_free(wf_batches *batches);

/* Fills in the training batch whose first row is sequence `first` of the run. */
void wf_batches_draw(wf_batches *batches, int64_t first);

/* The validation batches have each held-out token but the first as a target, once. */
size_t wf_batches_validation_count(const wf_batches *batches);
void wf_batches_take_validation(wf_batches *batches, size_t index);

/* Sets a program's inputs "tokens" and "targets" to the latest batch. */
weft_status wf_batches_upload(const wf_batches *batches, weft_program *program);

#endif
