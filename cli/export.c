#include <string.h>

#include "base/size.h"
#include "commands.h"
#include "model.h"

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

static int run(const cli_command *command, int argc, char **argv) {
    cli_model model = {.merge = true};
    const char *folder = NULL, *dtype = "origin";
    const cli_flag flags[] = {{"out", "DIR", "the new folder (required)", 'o', .text = &folder},
                              {"dtype", "TYPE",
                               "f32, f16, bf16, or origin for the published model's own (origin)",
                               .text = &dtype},
                              CLI_MODEL_FLAGS(&model),
                              {0}};
    int parsed = cli_model_parse(&model, command, flags, argc, argv);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (!folder)
        return cli_wrong_call(command, "name the new folder with --out");
    weft_lm_export_options options;
    if (!parse_dtype(dtype, &options.dtype))
        return cli_wrong_call(command, "--dtype takes f32, f16, bf16 or origin, not \"%s\"", dtype);
    weft_status status = cli_model_open(&model);
    if (status == WEFT_OK)
        status = weft_lm_export_with(model.lm, model.tokenizer, folder, &options);
    if (status == WEFT_OK)
        cli_model_announce(&model);
    return cli_model_finish(&model, status);
}

const cli_command cli_export = {
    .name = "export",
    .operands = "MODEL --out DIR",
    .summary = "Save a model for Hugging Face's Transformers",
    .example = "weft export runs/plays --out plays-gpt2",
    .run = run,
};
