#include "lm/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "base/text.h"
#include "io/os/file.h"

enum {
    DEFAULT_TOKENS = 500,
    MOST_SCHEMA_BYTES = 16 << 20,
    NOT_GIVEN = -1
};

weft_generate_options cli_sampling_defaults(void) {
    return (weft_generate_options){.tokens = DEFAULT_TOKENS,
                                   .temperature = NOT_GIVEN,
                                   .top_k = NOT_GIVEN,
                                   .top_p = NOT_GIVEN,
                                   .min_p = NOT_GIVEN};
}

void cli_settle_sampling(cli_model *model, weft_generate_options *options) {
    model->only_infers = true;
    options->seed = (uint64_t)model->seed;
    weft_lm_settle_sampling(options);
}

int cli_model_parse(cli_model *model, const cli_command *command, const cli_flag *flags, int argc,
                    char **argv) {
    cli_operands operands;
    int parsed = cli_parse(command, flags, argc, argv, &operands);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (operands.count == 0)
        return cli_wrong_call(
            command, "name one model: a folder, a GGUF file, or owner/name on Hugging Face");
    if (operands.count > 1)
        return cli_wrong_call(command, "name one model; \"%s\" is neither that nor a flag's value",
                              operands.items[1]);
    model->name = operands.items[0];
    return cli_model_settle(model, command);
}

static int check_quantize(const cli_command *command, const char *given) {
    wf_text known = {0};
    const char *name;
    for (int i = 0; (name = weft_lm_quantization_name(i)) && !wf_ascii_same(name, given); i++)
        wf_text_printf(&known, "%s%s", i > 0 ? ", " : "", name);
    int result = name ? CLI_GO_ON
                      : cli_wrong_call(command, "--quantize takes one of %s; not \"%s\"",
                                       wf_text_string(&known), given);
    wf_text_free(&known);
    return result;
}

int cli_model_settle(cli_model *model, const cli_command *command) {
    const char *weights = model->weights;
    if (weights && strcmp(weights, "latest") == 0)
        model->options.weights = WEFT_LM_WEIGHTS_LATEST;
    else if (weights && strcmp(weights, "best") == 0)
        model->options.weights = WEFT_LM_WEIGHTS_BEST;
    else if (weights)
        return cli_wrong_call(command, "--weights takes latest or best, not \"%s\"", weights);
    return model->quantize ? check_quantize(command, model->quantize) : CLI_GO_ON;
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

static weft_status compile_schema(cli_model *model) {
    const char *source = model->schema_source;
    if (source[0] == '{')
        return weft_schema_compile(weft_native_host(), source, strlen(source), &model->schema);
    wf_text text = {0};
    weft_status status = wf_file_read(source, MOST_SCHEMA_BYTES, &text);
    if (status == WEFT_OK)
        status =
            wf_blame_file(source, weft_schema_compile(weft_native_host(), wf_text_string(&text),
                                                      text.length, &model->schema));
    wf_text_free(&text);
    return status;
}

weft_status cli_model_open(cli_model *model) {
    if (model->schema_source)
        WF_TRY(compile_schema(model));
    WF_TRY(cli_adapter_open(&model->adapter));
    return cli_model_load(model);
}

/* The library would keep narrow copies beside f32 weights, which a command has no use for. */
static weft_status narrow_weights(const cli_model *model) {
    if (model->quantize)
        return model->merge ? weft_lm_quantize(model->lm, model->quantize) : WEFT_OK;
    bool is_f32 = weft_model_variable(weft_lm_model(model->lm), 0)->storage == WEFT_STORAGE_PLAIN;
    bool is_mixed = model->only_infers && model->precision != WEFT_PRECISION_F32;
    return is_f32 && is_mixed ? weft_lm_quantize(model->lm, "f16") : WEFT_OK;
}

weft_status cli_model_load(cli_model *model) {
    if (!model->has_precision)
        model->precision = weft_default_precision(model->adapter.device);
    if (model->precision == WEFT_PRECISION_INT8) {
        model->precision = WEFT_PRECISION_MIXED;
        model->quantize = model->quantize ? model->quantize : "q8_0";
    }
    /* An adapter is merged into weights that have not been rounded yet. */
    model->options.quantize = model->merge ? NULL : model->quantize;
    model->options.progress = &model->progress;
    model->options.on_download = cli_progress_download;
    model->options.user = &model->download;
    weft_status status = weft_lm_load(model->adapter.device, model->name, &model->options,
                                      &model->lm, &model->tokenizer);
    if (status == WEFT_OK && !model->tokenizer && !model->needs_no_tokenizer)
        status = wf_fail(WEFT_ERROR_UNSUPPORTED, "%s has no tokenizer", model->name);
    if (status == WEFT_OK)
        status = adapt(model);
    if (status == WEFT_OK)
        status = narrow_weights(model);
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
    weft_schema_destroy(model->schema);
    weft_tokenizer_destroy(model->tokenizer);
    weft_lm_destroy(model->lm);
    return cli_finish(cli_adapter_close(&model->adapter, status));
}
