#include "commands.h"
#include "model.h"

static int run(const cli_command *command, int argc, char **argv) {
    cli_model model = {.merge = true};
    const char *folder = NULL;
    const cli_flag flags[] = {{"out", "DIR", "the new folder (required)", 'o', .text = &folder},
                              CLI_MODEL_FLAGS(&model),
                              {0}};
    int parsed = cli_model_parse(&model, command, flags, argc, argv);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (!folder)
        return cli_wrong_call(command, "name the new folder with --out");
    weft_status status = cli_model_open(&model);
    if (status == WEFT_OK)
        status = weft_lm_export(model.lm, model.tokenizer, folder);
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
