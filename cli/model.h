/* The language model that a command names. */
#ifndef CLI_MODEL_H
#define CLI_MODEL_H

#include "adapter.h"
#include "command.h"
#include "progress.h"
#include "weft/io.h"

typedef struct cli_model {
    cli_adapter adapter;
    const char *name;
    const char *weights; /* the flag's text */
    const char *lora;    /* where an adapter to attach is, or NULL */
    bool merge;
    int64_t seed; /* the flag's value */
    weft_lm_load_options options;
    weft_lm_progress progress;
    cli_progress download;
    weft_lm *lm;
    weft_tokenizer *tokenizer;
} cli_model;

/* clang-format off */
#define CLI_MODEL_FLAGS(model)                                                                     \
    {"weights", "WHICH", "of a run: latest or best (the best if validation has become worse)",     \
     .text = &(model)->weights},                                                                   \
    {"adapter", "DIR", "attach a LoRA adapter from a folder or from Hugging Face",                 \
     .text = &(model)->lora},                                                                      \
    {"merge", NULL, "merge the attached adapter into the weights", .on = &(model)->merge},         \
    CLI_ADAPTER_FLAGS(&(model)->adapter)

#define CLI_SAMPLING_FLAGS(model, options)                                                         \
    {"tokens", "N", "the most to add (500)", 'n',                                                  \
     .integer = &(options)->tokens, .least = 1, .most = INT32_MAX},                                \
    {"temperature", "T", "lower is tamer, and 0 takes the likeliest token (the model's, or 1)",    \
     't', .number = &(options)->temperature, .most = 100},                                         \
    {"top-k", "K", "draw among the K likeliest tokens; 0 is all (the model's, or all)",            \
     .integer = &(options)->top_k, .most = INT32_MAX},                                             \
    {"top-p", "P", "and among the fewest whose probabilities reach P (the model's, or 1)",         \
     .number = &(options)->top_p, .most = 1},                                                      \
    {"min-p", "P", "and those at least P times as likely as the best (the model's, or 0)",         \
     .number = &(options)->min_p, .most = 1},                                                      \
    {"repetition-penalty", "R", "above 1, tokens seen before are rarer (the model's, or 1)",       \
     .number = &(options)->repetition_penalty, .least = 0.01, .most = 100},                        \
    {"presence-penalty", "X", "taken from the logit of each token that was drawn (0)",             \
     .number = &(options)->presence_penalty, .least = -100, .most = 100},                          \
    {"frequency-penalty", "X", "taken from it for each time that it was drawn (0)",                \
     .number = &(options)->frequency_penalty, .least = -100, .most = 100},                         \
    {"seed", "N", "another seed gives another text (0)",                                           \
     .integer = &(model)->seed, .most = UINT32_MAX},                                               \
    CLI_WEIGHTS_PRECISION_FLAG(&(options)->precision)
/* clang-format on */

/* The options before those flags are read, and what makes them the library's afterwards. */
weft_generate_options cli_sampling_defaults(void);
void cli_settle_sampling(const cli_model *model, weft_generate_options *options);

/* As cli_parse, for a command whose one operand is a model. */
int cli_model_parse(cli_model *model, const cli_command *command, const cli_flag *flags, int argc,
                    char **argv);

/* The part of that which checks the model's own flags. */
int cli_model_settle(cli_model *model, const cli_command *command);

/* The first opens the device, and then does the second. */
weft_status cli_model_open(cli_model *model);
weft_status cli_model_load(cli_model *model);

/* Names the device and the weights on standard error. */
void cli_model_announce(const cli_model *model);

/* Closes what was opened, and gives the status to exit with. */
int cli_model_finish(cli_model *model, weft_status status);

#endif
