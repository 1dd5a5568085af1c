#include "lm/model/lm.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lm/config/settings.h"
#include "lm/model/adapter.h"
#include "lm/model/base.h"
#include "lm/model/decoder.h"
#include "runtime/storage.h"

/* One trace gives the model its variables, so that weights can be set before anything runs. */
static weft_status declare_variables(weft_lm *lm) {
    weft_graph *graph = weft_graph_create(lm->model);
    weft_lm_logits(lm, weft_input(graph, "tokens", WEFT_I32, WEFT_SHAPE(1, 1)), NULL);
    weft_status status = weft_graph_status(graph);
    weft_graph_destroy(graph);
    lm->parameters = weft_model_variable_count(lm->model);
    return status;
}

weft_status weft_lm_create(weft_device *device, const weft_lm_config *config,
                           const weft_model_options *options, weft_lm **lm) {
    WF_REQUIRE(lm);
    *lm = NULL;
    WF_REQUIRE(config);
    WF_TRY(wf_config_check(config));
    weft_lm *made = calloc(1, sizeof *made);
    if (!made)
        return wf_fail_memory();
    made->config = *config;
    weft_status status = weft_model_create(device, options, &made->model);
    if (status == WEFT_OK)
        status = declare_variables(made);
    if (status == WEFT_OK)
        *lm = made;
    else
        weft_lm_destroy(made);
    return status;
}

void weft_lm_destroy(weft_lm *lm) {
    if (!lm)
        return;
    wf_lm_drop_own_context(lm);
    while (lm->adapters)
        wf_adapter_destroy(lm, lm->adapters);
    weft_model_destroy(lm->model);
    wf_arena_free(&lm->origin.arena);
    free(lm);
}

const weft_lm_config *weft_lm_get_config(const weft_lm *lm) {
    return &lm->config;
}

weft_model *weft_lm_model(weft_lm *lm) {
    return lm->attached ? lm->attached->model : lm->model;
}

int64_t weft_lm_parameter_count(const weft_lm *lm) {
    int64_t count = 0;
    for (int i = 0; i < weft_model_variable_count(lm->model); i++) {
        const weft_variable *variable = weft_model_variable(lm->model, i);
        if (variable->role == WEFT_ROLE_PARAMETER)
            count += weft_shape_count(variable->shape);
    }
    return count;
}

const int32_t *wf_lm_end_tokens(const weft_lm *lm, int *count) {
    const wf_generation_defaults *defaults = &lm->origin.generation;
    bool has_own = defaults->end_tokens.count > 0;
    *count = has_own ? defaults->end_tokens.count : lm->config.end_tokens.count;
    return has_own ? defaults->end_tokens.items : lm->config.end_tokens.ids;
}

bool wf_lm_is_end(const weft_lm *lm, int32_t id) {
    int count;
    const int32_t *ends = wf_lm_end_tokens(lm, &count);
    for (int i = 0; i < count; i++)
        if (ends[i] == id)
            return true;
    return false;
}

weft_status wf_lm_check_ids(const weft_lm *lm, const int32_t *ids, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (ids[i] < 0 || ids[i] >= lm->config.vocabulary)
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "the token %" PRId32 " is outside the vocabulary of %" PRId64, ids[i],
                           lm->config.vocabulary);
    return WEFT_OK;
}

weft_status wf_lm_check_sequences(const weft_lm *lm, int64_t length, bool replies_only,
                                  const weft_tokenizer *tokenizer) {
    if (length < 0 || length > lm->config.context)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "a sequence of %" PRId64 " tokens does not fit the context of %" PRId64,
                       length, lm->config.context);
    if (replies_only && !tokenizer)
        return wf_fail(WEFT_ERROR_ARGUMENT, "replies_only needs the tokenizer among the options");
    return WEFT_OK;
}

weft_status weft_lm_set_weights(weft_lm *lm, const weft_host *host, const weft_safetensors *file) {
    WF_REQUIRE(lm);
    WF_REQUIRE(file);
    weft_lm_recipe recipe = {0};
    bool has_base;
    WF_TRY(wf_match_base(lm, host, file, &has_base));
    /* Shapes alone would not tell another number of heads, or more layers. */
    if (weft_safetensors_metadata(file, WF_CONFIG_KEY)) {
        weft_lm_config stored;
        bool has_recipe = weft_safetensors_metadata(file, WF_RECIPE_KEY) != NULL;
        WF_TRY(weft_lm_describe_checkpoint(host, file, &stored, has_recipe ? &recipe : NULL, NULL));
        WF_TRY(wf_record_compare(&wf_config_record, &stored, &lm->config));
    }
    if (recipe.adapter.rank == 0 && wf_holds_adapter(file))
        return wf_fail(WEFT_ERROR_FORMAT, "it holds an adapter, but has lost the notes about that");
    WF_TRY(wf_variables_check_budget(lm->model));
    WF_TRY(has_base ? weft_checkpoint_verify(file) : weft_checkpoint_load(lm->model, NULL, file));
    lm->loaded = true;
    if (weft_safetensors_metadata(file, WF_RECIPE_KEY))
        wf_origin_note_training(&lm->origin, &recipe);
    if (recipe.adapter.rank == 0)
        return WEFT_OK;
    WF_TRY(wf_adapter_ensure(lm, &recipe.adapter));
    return wf_adapter_load(lm->attached, file);
}

weft_tensor weft_lm_logits(const weft_lm *lm, weft_tensor tokens,
                           const weft_lm_trace_options *options) {
    wf_decoder_options how = {.adapter = lm->attached};
    if (options)
        how.trace = *options;
    weft_tensor hidden = wf_decoder_body(&lm->config, tokens, &how);
    return wf_decoder_head(&lm->config, hidden);
}
