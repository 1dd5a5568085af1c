#include "lm/batches.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"

enum {
    IGNORED_TARGET = -1,
    LEAST_VALIDATION_TOKENS = 2 /* an input and its target */
};

weft_status wf_batches_split(wf_batches *batches, const weft_lm_config *config,
                             const weft_lm_recipe *recipe, const weft_lm_data *data) {
    size_t context = (size_t)config->context;
    size_t kept = (size_t)((double)data->count * (1 - recipe->validation_fraction));
    size_t held = data->count - kept;
    size_t least_held = recipe->validation_fraction > 0 ? LEAST_VALIDATION_TOKENS : 0;
    if (kept <= context)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the text is too short: it gives %zu tokens to train on, and a context of "
                       "%zu needs %zu",
                       kept, context, context + 1);
    if (held < least_held)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the text is too short: validation needs %zu tokens and gets %zu",
                       least_held, held);
    for (size_t i = 0; i < data->count; i++)
        if (data->tokens[i] < 0 || data->tokens[i] >= config->vocabulary)
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "token %zu is %" PRId32 ", outside the vocabulary of %" PRId64, i,
                           data->tokens[i], config->vocabulary);
    *batches = (wf_batches){.training = {data->tokens, kept},
                            .validation = {data->tokens + kept, held},
                            .rows = (size_t)recipe->batch,
                            .context = context,
                            .seed = (uint64_t)recipe->seed};
    return WEFT_OK;
}

static size_t batch_tokens(const wf_batches *batches) {
    return batches->rows * batches->context;
}

weft_status wf_batches_allocate(wf_batches *batches) {
    batches->inputs = calloc(batch_tokens(batches), sizeof(int32_t));
    batches->targets = calloc(batch_tokens(batches), sizeof(int32_t));
    return batches->inputs && batches->targets ? WEFT_OK : wf_fail_memory();
}

void wf_batches_free(wf_batches *batches) {
    free(batches->inputs);
    free(batches->targets);
}

void wf_batches_draw(wf_batches *batches, int64_t first) {
    size_t context = batches->context;
    for (size_t row = 0; row < batches->rows; row++) {
        wf_random random = wf_random_stream(batches->seed, (uint64_t)first + row);
        const int32_t *start =
            batches->training.tokens + wf_random_below(&random, batches->training.count - context);
        memcpy(batches->inputs + row * context, start, context * sizeof *start);
        memcpy(batches->targets + row * context, start + 1, context * sizeof *start);
    }
}

size_t wf_batches_validation_count(const wf_batches *batches) {
    size_t targets = batches->validation.count > 0 ? batches->validation.count - 1 : 0;
    return (targets + batch_tokens(batches) - 1) / batch_tokens(batches);
}

void wf_batches_take_validation(wf_batches *batches, size_t index) {
    const weft_lm_data *data = &batches->validation;
    for (size_t i = 0; i < batch_tokens(batches); i++) {
        size_t at = index * batch_tokens(batches) + i;
        bool inside = at + 1 < data->count;
        batches->inputs[i] = inside ? data->tokens[at] : 0;
        batches->targets[i] = inside ? data->tokens[at + 1] : IGNORED_TARGET;
    }
}

weft_status wf_batches_upload(const wf_batches *batches, weft_program *program) {
    size_t size = batch_tokens(batches) * sizeof(int32_t);
    WF_TRY(weft_program_set(program, "tokens", batches->inputs, size));
    return weft_program_set(program, "targets", batches->targets, size);
}
