#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "commands.h"
#include "data.h"
#include "lm/adapter.h"
#include "output.h"

enum {
    MOST_GIVEN_TEXTS = 1024
};

typedef struct request {
    cli_adapter adapter;
    cli_data data;
    cli_operands files;
    const char *model, *out;
    bool overwrite;
    const char *given[MOST_GIVEN_TEXTS];
    int given_count;
    weft_embed_options options;
    cli_progress download, bar;
    wf_arena arena;
    WF_LIST(const char *) texts;
    size_t truncated;
    weft_encoder *encoder;
    weft_tokenizer *tokenizer;
} request;

static weft_status keep_text(const char *text, size_t size, void *user) {
    request *job = user;
    const char *copy = wf_arena_copy(&job->arena, text, size + 1);
    return copy && WF_PUSH(&job->arena, &job->texts, copy) ? WEFT_OK : wf_fail_memory();
}

static weft_status gather_texts(request *job) {
    for (int i = 0; i < job->given_count; i++)
        WF_TRY(keep_text(job->given[i], strlen(job->given[i]), job));
    if (job->files.count == 0)
        return WEFT_OK;
    WF_TRY(cli_data_end(&job->data,
                        weft_texts_read((const char *const *)job->files.items, job->files.count,
                                        &job->data.options, keep_text, job)));
    return job->texts.count > 0 ? WEFT_OK : wf_fail(WEFT_ERROR_FORMAT, "there is no text to embed");
}

/* Nothing is printed before the first batch, so a failure to start is one line. */
static void show_progress(int64_t done, int64_t total, void *user) {
    request *job = user;
    if (!job->bar.unit) {
        cli_adapter_announce(&job->adapter);
        job->bar = cli_progress_start("text", total);
    }
    cli_progress_show(&job->bar, done, "embedding", false);
}

static void count_truncated(size_t index, void *user) {
    (void)index;
    ((request *)user)->truncated++;
}

static weft_status print_line(const char *text, const float *embedding, int64_t width) {
    wf_text line = {0};
    wf_text_printf(&line, "{\"text\": ");
    wf_text_json_string(&line, text, strlen(text));
    wf_text_printf(&line, ", \"embedding\": [");
    for (int64_t i = 0; i < width; i++)
        wf_text_printf(&line, "%s%.9g", i > 0 ? ", " : "", embedding[i]);
    bool failed = line.failed;
    if (!failed)
        printf("%s]}\n", line.data);
    wf_text_free(&line);
    return failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status produce_array(weft_writer writer, void *tensor) {
    return weft_npy_write(tensor, NULL, writer);
}

static weft_status embed(request *job) {
    const weft_encoder_config *config = weft_encoder_get_config(job->encoder);
    size_t count = (size_t)job->texts.count, width = (size_t)config->width;
    float *embeddings = WF_NEW(&job->arena, float, count *width);
    if (!embeddings)
        return wf_fail_memory();
    weft_status status = weft_encoder_embed(job->encoder, job->tokenizer, job->texts.items, count,
                                            &job->options, embeddings, count * width);
    cli_progress_clear(&job->bar);
    WF_TRY(status);
    if (job->truncated > 0)
        fprintf(stderr, "Texts that were cut to the model's %" PRId64 " tokens: %zu of %zu\n",
                config->context, job->truncated, count);
    weft_stored_tensor array = {NULL, "F32", WEFT_SHAPE(job->texts.count, config->width),
                                embeddings, count * width * sizeof *embeddings};
    if (job->out)
        return cli_output(job->out, produce_array, &array);
    for (size_t i = 0; i < count; i++)
        WF_TRY(print_line(job->texts.items[i], embeddings + i * width, config->width));
    return WEFT_OK;
}

static weft_status carry_out(request *job) {
    /* A bad file is refused before a device is opened, unless OCR needs that to read it. */
    if (job->data.options.ocr)
        WF_TRY(cli_adapter_open(&job->adapter));
    job->data.options.device = job->adapter.device;
    WF_TRY(gather_texts(job));
    if (!job->adapter.device)
        WF_TRY(cli_adapter_open(&job->adapter));
    weft_lm_load_options options = {.on_download = cli_progress_download, .user = &job->download};
    weft_status status = weft_encoder_load(job->adapter.device, job->model, &options, &job->encoder,
                                           &job->tokenizer);
    if (job->download.total > 0)
        cli_progress_clear(&job->download);
    WF_TRY(status);
    if (job->out)
        WF_TRY(cli_output_claim(job->out, job->overwrite));
    return embed(job);
}

static int run(const cli_command *command, int argc, char **argv) {
    request job = {.options = {.on_progress = show_progress, .on_truncated = count_truncated}};
    job.options.user = &job;
    const cli_flag flags[] = {
        {"text", "TEXT", "a text to embed, before those of the files; may be repeated",
         .text = job.given, .count = &job.given_count, .most = MOST_GIVEN_TEXTS},
        {"out", "FILE", "save a .npy with a row for each text, in place of printing", 'o',
         .text = &job.out},
        {"overwrite", NULL, "replace that file", .on = &job.overwrite},
        {"batch", "N", "texts at once (4096 tokens' worth)", .integer = &job.options.batch,
         .least = 1, .most = INT32_MAX},
        CLI_FORMAT_FLAGS(&job.data),
        CLI_ADAPTER_FLAGS(&job.adapter),
        {0}};
    cli_operands operands;
    int parsed = cli_parse(command, flags, argc, argv, &operands);
    if (parsed == CLI_GO_ON)
        parsed = cli_data_settle(command, &job.data);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (operands.count < (job.given_count > 0 ? 1 : 2))
        return cli_wrong_call(command, "name a model, and then a file of texts or a --text");
    job.model = operands.items[0];
    job.files = (cli_operands){operands.items + 1, operands.count - 1};
    weft_status status = carry_out(&job);
    weft_tokenizer_destroy(job.tokenizer);
    weft_encoder_destroy(job.encoder);
    wf_arena_free(&job.arena);
    return cli_finish(cli_adapter_close(&job.adapter, status));
}

const cli_command cli_embed = {
    .name = "embed",
    .operands = "MODEL [FILE...]",
    .summary = "Turn texts into sentence embeddings",
    .example = "weft embed sentence-transformers/all-MiniLM-L6-v2 --text \"A loom weaves cloth.\"",
    .run = run,
};
