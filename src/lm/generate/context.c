#include "lm/generate/context.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    DEFAULT_BATCH = 32,
    DISCRETE_CHUNK = 1024, /* twice as many gain a few percent, for twice the scratch memory */
    OTHER_CHUNK = 256,
    MOST_CHUNK = 1 << 16
};

static void drop_adapter(weft_lm *lm, const wf_adapter *adapter) {
    for (weft_lm_context *context = lm->contexts; context; context = context->next)
        wf_runner_drop_variant(&context->runner, adapter);
}

static const wf_context_hooks hooks = {weft_lm_context_destroy, drop_adapter};

int64_t wf_choices_of(const weft_lm *lm, const weft_tokenizer *tokenizer) {
    return tokenizer ? weft_tokenizer_size(tokenizer) : lm->config.vocabulary;
}

static weft_status check_options(const weft_lm *lm, const weft_tokenizer *tokenizer,
                                 const weft_lm_context_options *options) {
    if (!lm->model->device)
        return wf_fail(WEFT_ERROR_ARGUMENT, "generation needs a decoder with a device");
    if (wf_choices_of(lm, tokenizer) > lm->config.vocabulary)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the tokenizer has %" PRId64 " tokens, and the model only %" PRId64,
                       wf_choices_of(lm, tokenizer), lm->config.vocabulary);
    if (options->batch < 0 || options->batch > WF_MOST_BATCH)
        return wf_fail(WEFT_ERROR_ARGUMENT, "batch must be from 0 to %d", WF_MOST_BATCH);
    if (options->chunk < 0 || options->chunk > MOST_CHUNK)
        return wf_fail(WEFT_ERROR_ARGUMENT, "chunk must be from 0 to %d", MOST_CHUNK);
    if (options->capacity < 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "capacity cannot be negative");
    if ((unsigned)options->cache_type > WEFT_LM_CACHE_Q8_0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "cache_type is not a weft_lm_cache_type");
    int64_t head_width = wf_config_with_defaults(&lm->config).head_width;
    if (options->cache_type == WEFT_LM_CACHE_Q8_0 &&
        weft_storage_bytes(WEFT_STORAGE_Q8_0, head_width) < 0)
        return wf_fail(
            WEFT_ERROR_UNSUPPORTED,
            "a KV cache in Q8_0 needs heads of whole blocks of 32, and these are %" PRId64 " wide",
            head_width);
    int64_t most = wf_cache_most_pages(&lm->config, &lm->model->device->target) * WF_PAGE_SLOTS;
    if (wf_max(options->capacity, 1) > most)
        return wf_fail(WEFT_ERROR_LIMIT,
                       "on this device the model's KV cache holds at most %" PRId64
                       " tokens, not %" PRId64,
                       most, wf_max(options->capacity, 1));
    return WEFT_OK;
}

/* A batch's logits are one binding. */
static weft_lm_context_options with_defaults(const weft_lm *lm, weft_lm_context_options options) {
    const wf_target *target = &lm->model->device->target;
    if (options.batch == 0)
        options.batch = DEFAULT_BATCH;
    while (options.batch > 1 &&
           wf_next_power_of_two(options.batch) * lm->config.vocabulary * (int64_t)sizeof(float) >
               target->max_binding_bytes)
        options.batch = wf_next_power_of_two(options.batch) / 2;
    if (options.chunk == 0)
        options.chunk = target->device_class == WF_CLASS_DISCRETE ? DISCRETE_CHUNK : OTHER_CHUNK;
    return options;
}

static weft_storage_type storage_of(const weft_lm_context_options *options) {
    switch (options->cache_type) {
    case WEFT_LM_CACHE_F32:
        return WEFT_STORAGE_PLAIN;
    case WEFT_LM_CACHE_F16:
        return WEFT_STORAGE_F16;
    case WEFT_LM_CACHE_Q8_0:
        return WEFT_STORAGE_Q8_0;
    default:
        return options->precision == WEFT_PRECISION_F32 ? WEFT_STORAGE_PLAIN : WEFT_STORAGE_F16;
    }
}

weft_status weft_lm_context_create(weft_lm *lm, const weft_tokenizer *tokenizer,
                                   const weft_lm_context_options *options,
                                   weft_lm_context **context) {
    WF_REQUIRE(context);
    *context = NULL;
    WF_REQUIRE(lm);
    const weft_lm_context_options given = options ? *options : (weft_lm_context_options){0};
    WF_TRY(check_options(lm, tokenizer, &given));
    weft_lm_context *made = calloc(1, sizeof *made);
    if (!made)
        return wf_fail_memory();
    made->tokenizer = tokenizer;
    made->runner = (wf_runner){
        lm, with_defaults(lm, given), wf_choices_of(lm, tokenizer), {0, storage_of(&given)}};
    made->most_pages = given.capacity > 0
                           ? wf_pages_for(given.capacity)
                           : wf_cache_most_pages(&lm->config, &lm->model->device->target);
    made->longest = wf_min(lm->config.context, made->most_pages * WF_PAGE_SLOTS);
    made->next = lm->contexts;
    lm->contexts = made;
    lm->hooks = &hooks;
    weft_status status = wf_context_grow(made, given.capacity > 0 ? made->most_pages : 1);
    if (status == WEFT_OK)
        *context = made;
    else
        weft_lm_context_destroy(made);
    return status;
}

void weft_lm_context_destroy(weft_lm_context *context) {
    if (!context)
        return;
    while (context->sequences)
        weft_lm_sequence_destroy(context->sequences);
    weft_lm_context **link = &context->runner.lm->contexts;
    while (*link != context)
        link = &(*link)->next;
    *link = context->next;
    wf_runner_free(&context->runner);
    weft_token_trie_destroy(context->trie);
    free(context->pages.items);
    free(context);
}

const weft_lm_context_info *weft_lm_context_describe(const weft_lm_context *context) {
    return context ? &context->info : NULL;
}
