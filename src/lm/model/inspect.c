/* One run of the decoder, with its insides as outputs. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "lm/model/decoder.h"
#include "lm/model/lm.h"

/* Reads the outputs "<name>.0" ... one after the other. */
static weft_status read_layers(weft_program *program, const char *name, int64_t layers,
                               size_t floats, float *results) {
    for (int64_t layer = 0; results && layer < layers; layer++) {
        char output[WEFT_LM_NAME_SIZE];
        snprintf(output, sizeof output, "%s.%" PRId64, name, layer);
        WF_TRY(weft_program_read(program, output, results + (size_t)layer * floats,
                                 floats * sizeof *results));
    }
    return WEFT_OK;
}

static weft_status run(weft_program *program, const weft_lm_config *config, const int32_t *tokens,
                       size_t count, const weft_lm_inspection *results) {
    WF_TRY(weft_program_set(program, "tokens", tokens, count * sizeof *tokens));
    WF_TRY(weft_program_run(program));
    if (results->logits)
        WF_TRY(weft_program_read(program, "logits", results->logits,
                                 count * (size_t)config->vocabulary * sizeof(float)));
    WF_TRY(read_layers(program, "hidden", config->layers + 1, count * (size_t)config->width,
                       results->hidden));
    return read_layers(program, "attention", config->layers, (size_t)config->heads * count * count,
                       results->attention);
}

weft_status weft_lm_inspect(weft_lm *lm, const int32_t *tokens, size_t count,
                            const weft_lm_inspection *results) {
    WF_REQUIRE(lm);
    WF_REQUIRE(tokens);
    WF_REQUIRE(results);
    if (count < 1 || count > (size_t)lm->config.context)
        return wf_fail(WEFT_ERROR_ARGUMENT, "an inspection takes 1 to %" PRId64 " tokens, not %zu",
                       lm->config.context, count);
    WF_TRY(wf_lm_check_ids(lm, tokens, count));
    weft_graph *graph = weft_graph_create(weft_lm_model(lm));
    weft_tensor input = weft_input(graph, "tokens", WEFT_I32, WEFT_SHAPE(1, (int64_t)count));
    wf_decoder_options options = {.adapter = lm->attached,
                                  .show_hidden = results->hidden != NULL,
                                  .show_attention = results->attention != NULL};
    weft_tensor hidden = wf_decoder_body(&lm->config, input, &options);
    if (results->logits)
        weft_output(wf_decoder_head(&lm->config, hidden), "logits");
    weft_program *program;
    weft_status status = weft_program_create(graph, NULL, &program);
    weft_graph_destroy(graph);
    if (status == WEFT_OK)
        status = run(program, &lm->config, tokens, count, results);
    weft_program_destroy(program);
    return status;
}
