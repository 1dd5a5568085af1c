#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "adapter.h"
#include "commands.h"
#include "weft/io.h"

enum {
    DEFAULT_TOKENS = 500,
    MOST_TEMPERATURE = 100
};

typedef struct request {
    cli_adapter adapter;
    const char *folder;
    weft_lm_weights weights;
    weft_generate_options options;
    weft_lm_progress progress;
    bool started;
} request;

static void announce(const request *job) {
    cli_adapter_announce(&job->adapter);
    const weft_lm_progress *progress = &job->progress;
    if (progress->step == 0)
        return;
    fprintf(stderr, "Weights: step %" PRId64, progress->step);
    if (progress->validated_step == progress->step)
        fprintf(stderr, ", validation loss %.4f%s", progress->validation_loss,
                progress->best_step == progress->step ? " (the run's best)" : "");
    fprintf(stderr, "\n\n");
}

/* Nothing is printed before the first token, so a failure to start is one line. */
static bool print_token(const weft_lm_token *token, void *user) {
    request *job = user;
    if (!job->started) {
        announce(job);
        fputs(job->options.prompt, stdout);
    }
    job->started = true;
    return fwrite(token->text, 1, token->size, stdout) == token->size && fflush(stdout) == 0;
}

static weft_status generate(request *job) {
    WF_TRY(cli_adapter_open(&job->adapter));
    weft_lm *lm;
    weft_tokenizer *tokenizer;
    weft_lm_load_options options = {.weights = job->weights, .progress = &job->progress};
    WF_TRY(weft_lm_load(job->adapter.device, job->folder, &options, &lm, &tokenizer));
    job->options.on_token = print_token;
    job->options.user = job;
    weft_status status = weft_lm_generate(lm, tokenizer, &job->options);
    if (job->started)
        putchar('\n');
    weft_tokenizer_destroy(tokenizer);
    weft_lm_destroy(lm);
    return status;
}

static int run(const cli_command *command, int argc, char **argv) {
    request job = {.options = {.prompt = "", .tokens = DEFAULT_TOKENS, .temperature = 1}};
    weft_generate_options *options = &job.options;
    int64_t seed = 0;
    const char *weights = NULL;
    const cli_flag flags[] = {
        {"prompt", "TEXT", "the text to go on from", 'p', .text = &options->prompt},
        {"tokens", "N", "how many to add (500)", 'n', .integer = &options->tokens, .least = 1,
         .most = INT32_MAX},
        {"temperature", "T", "lower is tamer, and 0 takes the likeliest token (1)", 't',
         .number = &options->temperature, .most = MOST_TEMPERATURE},
        {"top-k", "K", "draw among the K likeliest tokens (all)", .integer = &options->top_k,
         .most = INT32_MAX},
        {"seed", "N", "another seed gives another text (0)", .integer = &seed, .most = UINT32_MAX},
        {"weights", "WHICH", "latest or best (the best if validation has become worse)",
         .text = &weights},
        CLI_ADAPTER_FLAGS(&job.adapter),
        {0}};
    cli_operands operands;
    int parsed = cli_parse(command, flags, argc, argv, &operands);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (operands.count != 1)
        return cli_wrong_call(command, "name one model's folder");
    if (weights && strcmp(weights, "latest") == 0)
        job.weights = WEFT_LM_WEIGHTS_LATEST;
    else if (weights && strcmp(weights, "best") == 0)
        job.weights = WEFT_LM_WEIGHTS_BEST;
    else if (weights)
        return cli_wrong_call(command, "--weights takes latest or best, not \"%s\"", weights);
    job.folder = operands.items[0];
    options->seed = (uint64_t)seed;
    if (options->temperature == 0)
        options->top_k = 1;
    return cli_finish(cli_adapter_close(&job.adapter, generate(&job)));
}

const cli_command cli_generate = {
    .name = "generate",
    .operands = "MODEL",
    .summary = "Write text with a trained model",
    .example = "weft generate runs/plays --prompt \"ROMEO:\" --temperature 0.8",
    .run = run,
};
