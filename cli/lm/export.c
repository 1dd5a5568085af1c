#include <string.h>

#include "base/size.h"
#include "commands.h"
#include "lm/model.h"
#include "output.h"

static bool parse_dtype(const char *text, weft_lm_dtype *dtype) {
    static const char *const names[] = {[WEFT_LM_DTYPE_ORIGIN] = "origin",
                                        [WEFT_LM_DTYPE_F32] = "f32",
                                        [WEFT_LM_DTYPE_F16] = "f16",
                                        [WEFT_LM_DTYPE_BF16] = "bf16"};
    for (size_t i = 0; i < WF_COUNT(names); i++) {
        *dtype = (weft_lm_dtype)i;
        if (strcmp(text, names[i]) == 0)
            return true;
    }
    return false;
}

typedef struct request {
    cli_model model;
    const char *out;
    weft_lm_export_options options;
    weft_gguf_export_options gguf_options;
    bool adapter_only, overwrite;
} request;

static bool names_gguf(const char *path) {
    const char *ending = strrchr(path, '.');
    return ending && wf_ascii_same(ending, ".gguf");
}

static weft_status export_adapter(const request *job) {
    const cli_model *model = &job->model;
    const weft_lm_adapter *adapter = weft_lm_adapter_attached(model->lm);
    if (!adapter)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s has no adapter; name one with --adapter",
                       model->name);
    return weft_lm_adapter_store_gguf(model->lm, adapter->name, job->out);
}

static weft_status export_gguf(request *job) {
    cli_model *model = &job->model;
    WF_TRY(cli_output_claim(job->out, job->overwrite));
    model->needs_no_tokenizer = true;
    job->gguf_options.quantize = model->quantize; /* as they are written, from all of their bits */
    model->quantize = NULL;
    WF_TRY(cli_model_open(model));
    WF_TRY(cli_output_check(job->out));
    return job->adapter_only
               ? export_adapter(job)
               : weft_lm_store_gguf(model->lm, model->tokenizer, &job->gguf_options, job->out);
}

static weft_status export_folder(request *job) {
    cli_model *model = &job->model;
    WF_TRY(cli_model_open(model));
    return weft_lm_export_with(model->lm, model->tokenizer, job->out, &job->options);
}

static int settle(const cli_command *command, request *job, const char *dtype) {
    job->model.merge = false; /* the export does that, and needs no wider weights for it */
    if (!job->out)
        return cli_wrong_call(command, "name the new folder or GGUF file with --out");
    if (!parse_dtype(dtype, &job->options.dtype))
        return cli_wrong_call(command, "--dtype takes f32, f16, bf16 or origin, not \"%s\"", dtype);
    bool has_dtype = job->options.dtype != WEFT_LM_DTYPE_ORIGIN, quantizes = job->model.quantize;
    if (!names_gguf(job->out) && (quantizes || job->adapter_only || job->overwrite))
        return cli_wrong_call(command, "--quantize, --adapter-only and --overwrite need an --out "
                                       "that ends in .gguf");
    if (has_dtype + quantizes + job->adapter_only > 1)
        return cli_wrong_call(command, "give only one of --dtype, --quantize and --adapter-only");
    if (has_dtype && names_gguf(job->out))
        job->model.quantize = dtype;
    return CLI_GO_ON;
}

static int run(const cli_command *command, int argc, char **argv) {
    request job = {.options.merge = true, .gguf_options.merge = true};
    const char *dtype = "origin";
    const cli_flag flags[] = {
        {"out", "PATH", "the new folder, or a file that ends in .gguf (required)", 'o',
         .text = &job.out},
        {"dtype", "TYPE", "f32, f16, bf16, or origin for the published model's own (origin)",
         .text = &dtype},
        {"adapter-only", NULL, "write just the adapter, for llama.cpp's --lora",
         .on = &job.adapter_only},
        {"overwrite", NULL, "replace the GGUF file", .on = &job.overwrite},
        CLI_MODEL_FLAGS(&job.model),
        {0}};
    int parsed = cli_model_parse(&job.model, command, flags, argc, argv);
    if (parsed == CLI_GO_ON)
        parsed = settle(command, &job, dtype);
    if (parsed != CLI_GO_ON)
        return parsed;
    weft_status status = names_gguf(job.out) ? export_gguf(&job) : export_folder(&job);
    if (status == WEFT_OK)
        cli_model_announce(&job.model);
    return cli_model_finish(&job.model, status);
}

const cli_command cli_export = {
    .name = "export",
    .operands = "MODEL --out PATH",
    .summary = "Save a model for Hugging Face's Transformers, or as GGUF for llama.cpp",
    .example = "weft export runs/plays --out plays-gpt2",
    .run = run,
};
