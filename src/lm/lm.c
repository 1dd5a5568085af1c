#include "lm/lm.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lm/decoder.h"
#include "lm/settings.h"

static weft_status check_config(const weft_lm_config *config) {
    WF_TRY(wf_record_check(&wf_config_record, config));
    if (config->width % config->heads != 0)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "a width of %" PRId64 " cannot be shared among %" PRId64 " heads",
                       config->width, config->heads);
    return WEFT_OK;
}

/* One trace gives the model its variables, so that weights can be set before anything runs. */
static weft_status declare_variables(weft_lm *lm) {
    weft_graph *graph = weft_graph_create(lm->model);
    weft_lm_logits(lm, weft_input(graph, "tokens", WEFT_I32, WEFT_SHAPE(1, 1)), NULL);
    weft_status status = weft_graph_status(graph);
    weft_graph_destroy(graph);
    return status;
}

weft_status weft_lm_create(weft_device *device, const weft_lm_config *config,
                           const weft_model_options *options, weft_lm **lm) {
    WF_REQUIRE(lm);
    *lm = NULL;
    WF_REQUIRE(config);
    WF_TRY(check_config(config));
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
    weft_program_destroy(lm->next_logits);
    weft_model_destroy(lm->model);
    free(lm);
}

const weft_lm_config *weft_lm_get_config(const weft_lm *lm) {
    return &lm->config;
}

weft_model *weft_lm_model(weft_lm *lm) {
    return lm->model;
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

weft_status weft_lm_set_weights(weft_lm *lm, const weft_host *host, const weft_safetensors *file) {
    WF_REQUIRE(lm);
    WF_REQUIRE(file);
    /* Shapes alone would not tell another number of heads, or more layers. */
    if (weft_safetensors_metadata(file, WF_CONFIG_KEY)) {
        weft_lm_config stored;
        WF_TRY(weft_lm_describe_checkpoint(host, file, &stored, NULL, NULL));
        WF_TRY(wf_record_compare(&wf_config_record, &stored, &lm->config));
    }
    return weft_checkpoint_load(lm->model, NULL, file);
}

weft_tensor weft_lm_logits(const weft_lm *lm, weft_tensor tokens,
                           const weft_lm_trace_options *options) {
    weft_tensor hidden = wf_decoder_body(&lm->config, tokens, options ? options->dropout : 0);
    return wf_decoder_head(&lm->config, hidden);
}
