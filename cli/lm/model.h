/* The language model that a command names. */
#ifndef CLI_MODEL_H
#define CLI_MODEL_H

#include "command.h"
#include "lm/adapter.h"
#include "progress.h"
#include "weft/io.h"

typedef struct cli_model {
    cli_adapter adapter;
    const char *name;
    const char *weights; /* the flag's text */
    const char *lora;    /* where an adapter to attach is, or NULL */
    bool merge;
    const char *quantize;      /* the flag's text */
    const char *schema_source; /* the flag's text */
    weft_schema *schema;       /* once the model is open */
    int64_t seed;              /* the flag's value */
    weft_precision precision;  /* of generation; settled once the device is open */
    bool has_precision;
    bool only_infers; /* so that the weights need no more bits than that precision reads */
    bool needs_no_tokenizer;
    weft_lm_cache_type cache_type;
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
    {"base", "MODEL", "where the base model of a LoRA run is, if it has moved", \
 .text = &(model)->options.base}, \
    {"adapter", "DIR", "attach a LoRA adapter: a folder, a GGUF file or a name on Hugging Face",   \
     .text = &(model)->lora},                                                                      \
    {"quantize", "TYPE", "convert the weights: q8_0, q4_k_m, f16, f32 ... (as they are)",          \
     .text = &(model)->quantize},                                                                  \
    {"merge", NULL, "merge the attached adapter into the weights", .on = &(model)->merge},         \
    CLI_ADAPTER_FLAGS(&(model)->adapter)

#define CLI_CONTEXT_FLAGS(model)                                                                   \
    {"precision", "P", "f32, mixed, mixed-f16 or int8 (mixed on tensor cores, or else f32)",       \
     .precision = &(model)->precision, .most = WEFT_PRECISION_INT8,                                \
     .given = &(model)->has_precision},                                                            \
    {"cache-type", "T", "of the KV cache: f32, f16 or q8_0 (f32 at that precision, or else f16)",  \
     .cache_type = &(model)->cache_type}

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
    {"schema", "FILE", "write JSON that follows this schema; one in braces is given in place",     \
     .text = &(model)->schema_source},                                                             \
    CLI_CONTEXT_FLAGS(model)
/* clang-format on */

/* The options before those flags are read, and what makes them the library's afterwards. */
weft_generate_options cli_sampling_defaults(void);
void cli_settle_sampling(cli_model *model, weft_generate_options *options);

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
