#include <inttypes.h>
#include <stdio.h>

#include "commands.h"
#include "data.h"
#include "output.h"

typedef struct request {
    cli_operands files;
    cli_data data;
    const char *out;
    bool overwrite, ids, text;
} request;

static weft_status print_text(const weft_corpus_info *info) {
    weft_detokenizer *detokenizer;
    WF_TRY(weft_detokenizer_create(info->tokenizer, &detokenizer));
    for (size_t i = 0, size; i < info->data.count; i++) {
        const char *text = weft_detokenizer_next(detokenizer, info->data.tokens[i], &size);
        fwrite(text, 1, size, stdout);
    }
    weft_detokenizer_destroy(detokenizer);
    return WEFT_OK;
}

static weft_status produce_tokenizer(weft_writer writer, void *tokenizer) {
    return weft_tokenizer_write(tokenizer, writer);
}

static weft_status deliver(const request *job, const weft_corpus *corpus) {
    const weft_corpus_info *info = weft_corpus_describe(corpus);
    cli_data_announce(corpus);
    if (job->out)
        WF_TRY(cli_output(job->out, produce_tokenizer, (void *)info->tokenizer));
    if (job->text)
        return print_text(info);
    for (size_t i = 0; job->ids && i < info->data.count; i++)
        printf("%" PRId32 "\n", info->data.tokens[i]);
    if (!job->ids)
        printf("%zu tokens, from a vocabulary of %" PRId32 "\n", info->data.count,
               weft_tokenizer_size(info->tokenizer));
    return WEFT_OK;
}

static weft_status check_output(const request *job) {
    for (int i = 0; i < job->files.count; i++)
        WF_TRY(cli_input(job->files.items[i]));
    return cli_output_claim(job->out, job->overwrite);
}

static weft_status carry_out(request *job) {
    if (job->out)
        WF_TRY(check_output(job));
    weft_corpus *corpus;
    weft_status status = weft_corpus_open((const char *const *)job->files.items, job->files.count,
                                          &job->data.options, &corpus);
    WF_TRY(cli_data_end(&job->data, status));
    status = deliver(job, corpus);
    weft_corpus_close(corpus);
    return status;
}

static int run(const cli_command *command, int argc, char **argv) {
    request job = {.data.names_all = true};
    const cli_flag flags[] = {
        {"out", "FILE", "save the tokenizer, as a tokenizer.json", 'o', .text = &job.out},
        {"overwrite", NULL, "replace that file", .on = &job.overwrite},
        {"ids", NULL, "print the ids, one a line", .on = &job.ids},
        {"text", NULL, "print the text that the ids spell", .on = &job.text},
        CLI_DATA_FLAGS(&job.data),
        {0}};
    int parsed = cli_parse(command, flags, argc, argv, &job.files);
    if (parsed == CLI_GO_ON)
        parsed = cli_data_settle(command, &job.data);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (job.files.count == 0)
        return cli_wrong_call(command, "name a file or a folder");
    if (job.ids && job.text)
        return cli_wrong_call(command, "choose one of --ids and --text");
    return cli_finish(carry_out(&job));
}

const cli_command cli_tokenize = {
    .name = "tokenize",
    .operands = "FILE...",
    .summary = "Learn a tokenizer, or show data as training sees it",
    .example = "weft tokenize books/ --tokenizer bpe --vocabulary 8192 --out tokenizer.json",
    .run = run,
};
