#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "commands.h"
#include "data.h"
#include "lm/model.h"

#define PERCENT 100

typedef struct request {
    cli_model model;
    cli_data data;
    cli_operands files;
    weft_lm_evaluate_options options;
    weft_corpus *corpus;
    cli_progress bar;
    bool json;
} request;

/* Nothing is printed before the first batch, so a failure to start is one line. */
static void show_progress(int64_t done, int64_t total, void *user) {
    request *job = user;
    if (!job->bar.unit) {
        cli_data_announce(job->corpus);
        cli_model_announce(&job->model);
        job->bar = cli_progress_start("part", total);
    }
    cli_progress_show(&job->bar, done, "scoring", false);
}

static weft_status print_json(const weft_lm_score *score) {
    wf_text line = {0};
    wf_text_printf(&line, "{\"tokens\": %" PRId64 ", \"loss\": ", score->targets);
    wf_text_json_number(&line, score->loss);
    wf_text_printf(&line, ", \"perplexity\": ");
    wf_text_json_number(&line, score->perplexity);
    wf_text_printf(&line, ", \"accuracy\": ");
    wf_text_json_number(&line, score->accuracy);
    bool failed = line.failed;
    if (!failed)
        printf("%s}\n", line.data);
    wf_text_free(&line);
    return failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status evaluate(request *job) {
    WF_TRY(cli_model_open(&job->model));
    job->options.precision = job->model.precision;
    job->data.options.tokenizer = job->options.tokenizer = job->model.tokenizer;
    job->data.options.device = job->model.adapter.device;
    weft_status status = weft_corpus_open((const char *const *)job->files.items, job->files.count,
                                          &job->data.options, &job->corpus);
    WF_TRY(cli_data_end(&job->data, status));
    weft_lm_score score;
    status = weft_lm_evaluate(job->model.lm, &weft_corpus_describe(job->corpus)->data,
                              &job->options, &score);
    cli_progress_clear(&job->bar);
    weft_corpus_close(job->corpus);
    WF_TRY(status);
    if (job->json)
        return print_json(&score);
    printf("Perplexity %.3f, loss %.4f and accuracy %.2f%% over %" PRId64 " tokens\n",
           score.perplexity, score.loss, PERCENT * score.accuracy, score.targets);
    return WEFT_OK;
}

static int run(const cli_command *command, int argc, char **argv) {
    request job = {.model = {.has_precision = true, .only_infers = true},
                   .options.on_progress = show_progress};
    job.options.user = &job;
    const cli_flag flags[] = {{"context", "N", "tokens a window (the model's context, up to 1024)",
                               .integer = &job.options.sequence, .least = 1, .most = INT32_MAX},
                              {"batch", "N", "windows at once (1024 tokens' worth)",
                               .integer = &job.options.batch, .least = 1, .most = INT32_MAX},
                              CLI_WEIGHTS_PRECISION_FLAG(&job.model.precision),
                              {"chat", NULL, "score only the assistant's replies",
                               .on = &job.options.replies_only, .full_name = "replies-only"},
                              {"json", NULL, "print one JSON object", .on = &job.json},
                              CLI_READING_FLAGS(&job.data),
                              CLI_MODEL_FLAGS(&job.model),
                              {0}};
    cli_operands operands;
    int parsed = cli_parse(command, flags, argc, argv, &operands);
    if (parsed == CLI_GO_ON)
        parsed = cli_data_settle(command, &job.data);
    if (parsed == CLI_GO_ON)
        parsed = cli_model_settle(&job.model, command);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (operands.count < 2)
        return cli_wrong_call(command, "name a model, and then a file or a folder to score");
    job.model.name = operands.items[0];
    job.files = (cli_operands){operands.items + 1, operands.count - 1};
    return cli_model_finish(&job.model, evaluate(&job));
}

const cli_command cli_eval = {
    .name = "eval",
    .operands = "MODEL FILE...",
    .summary = "Measure a model's perplexity on a text",
    .example = "weft eval runs/plays sonnets.txt",
    .run = run,
};
