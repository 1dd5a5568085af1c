/* What `weft train` is asked for. settings.c works it out, and train.c carries it out. */
#ifndef CLI_TRAIN_TRAIN_H
#define CLI_TRAIN_TRAIN_H

#include "data.h"
#include "lm/model.h"
#include "train/ranks.h"

enum {
    CLI_UNSET = -1
};

typedef struct cli_training {
    const cli_command *command;
    int argc;
    char **argv;
    cli_operands files;
    cli_data data;
    cli_model model; /* the device and, with --from, the weights to start with */
    cli_ranks ranks;
    const char *folder, *preset, *sample_prompt;
    bool resume, overwrite, profile, estimate;
    int64_t until, context; /* or CLI_UNSET */
    struct {
        bool steps, warmup_steps, validate_every, batch, no_chat, dpo;
    } given; /* as flags */
    weft_lm_choices choose;
    weft_lm_config config;
    weft_lm_recipe recipe;
    bool found; /* a checkpoint to resume from */
} cli_training;

/* Reads and checks the arguments. Gives CLI_GO_ON or the status to exit with. */
int cli_training_parse(cli_training *job);

/* Fills in the config and the recipe, once the device is open. They are the checkpoint's, a
 * preset's or those of the model to start from, changed by the flags. */
weft_status cli_training_settle(cli_training *job);

#endif
