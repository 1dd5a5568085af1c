#include "model.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"

enum {
    DEFAULT_TOKENS = 500,
    NOT_GIVEN = -1
};

weft_generate_options cli_sampling_defaults(void) {
    return (weft_generate_options){.tokens = DEFAULT_TOKENS,
                                   .temperature = NOT_GIVEN,
                                   .top_k = NOT_GIVEN,
                                   .top_p = NOT_GIVEN,
                                   .min_p = NOT_GIVEN};
}

/* To the library a zero means the model's default, and on the command line it means zero. */
void cli_settle_sampling(const cli_model *model, weft_generate_options *options) {
    options->seed = (uint64_t)model->seed;
    options->top_k = options->top_k == 0 ? INT32_MAX : wf_max(options->top_k, 0);
    if (options->temperature == 0 || options->top_p == 0)
        options->top_k = 1;
    options->temperature = fmax(options->temperature, 0);
    options->top_p = fmax(options->top_p, 0);
    options->min_p = options->min_p == 0 ? DBL_MIN : fmax(options->min_p, 0);
}

int cli_model_parse(cli_model *model, const cli_command *command, const cli_flag *flags, int argc,
                    char **argv) {
    cli_operands operands;
    int parsed = cli_parse(command, flags, argc, argv, &operands);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (operands.count == 0)
        return cli_wrong_call(command, "name one model: a folder, or owner/name on Hugging Face");
    if (operands.count > 1)
        return cli_wrong_call(command, "name one model; \"%s\" is neither that nor a flag's value",
                              operands.items[1]);
    model->name = operands.items[0];
    return cli_model_settle(model, command);
}

int cli_model_settle(cli_model *model, const cli_command *command) {
    const char *weights = model->weights;
    if (weights && strcmp(weights, "latest") == 0)
        model->options.weights = WEFT_LM_WEIGHTS_LATEST;
    else if (weights && strcmp(weights, "best") == 0)
        model->options.weights = WEFT_LM_WEIGHTS_BEST;
    else if (weights)
        return cli_wrong_call(command, "--weights takes latest or best, not \"%s\"", weights);
    return CLI_GO_ON;
}

/* An adapter that is named takes the place of a run's own. */
static weft_status adapt(cli_model *model) {
    const weft_lm_adapter *own = weft_lm_adapter_attached(model->lm);
    if (model->lora && own)
        WF_TRY(weft_lm_adapter_remove(model->lm, own->name));
    if (model->lora)
        WF_TRY(weft_lm_adapter_load(model->lm, NULL, model->lora, &model->options));
    const weft_lm_adapter *attached = weft_lm_adapter_attached(model->lm);
    return model->merge && attached ? weft_lm_adapter_merge(model->lm, attached->name) : WEFT_OK;
}

weft_status cli_model_open(cli_model *model) {
    WF_TRY(cli_adapter_open(&model->adapter));
    return cli_model_load(model);
}

weft_status cli_model_load(cli_model *model) {
    model->options.progress = &model->progress;
    model->options.on_download = cli_progress_download;
    model->options.user = &model->download;
    weft_status status = weft_lm_load(model->adapter.device, model->name, &model->options,
                                      &model->lm, &model->tokenizer);
    if (status == WEFT_OK)
        status = adapt(model);
    if (model->download.total > 0)
        cli_progress_clear(&model->download);
    return status;
}

void cli_model_announce(const cli_model *model) {
    cli_adapter_announce(&model->adapter);
    const weft_lm_progress *progress = &model->progress;
    if (progress->step == 0)
        return;
    fprintf(stderr, "Weights: step %" PRId64, progress->step);
    if (progress->validated_step == progress->step)
        fprintf(stderr, ", validation loss %.4f%s", progress->validation_loss,
                progress->best_step == progress->step ? " (the run's best)" : "");
    fprintf(stderr, "\n\n");
}

int cli_model_finish(cli_model *model, weft_status status) {
    weft_tokenizer_destroy(model->tokenizer);
    weft_lm_destroy(model->lm);
    return cli_finish(cli_adapter_close(&model->adapter, status));
}
