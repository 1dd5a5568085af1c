#include "data.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "io/os/clock.h"

enum {
    MOST_LEFT_OUT_SHOWN = 10,
    QUIET_SECONDS = 2,
    MEGABYTE = 1000 * 1000
};

static void show_progress(const weft_corpus_progress *progress, void *user) {
    cli_data *data = user;
    static const char *const stages[] = {[WEFT_CORPUS_LEARNING] = "learning",
                                         [WEFT_CORPUS_ENCODING] = "encoding",
                                         [WEFT_CORPUS_EXTRACTING] = "extracting"};
    const bool in_files = progress->stage == WEFT_CORPUS_EXTRACTING;
    const int64_t unit = in_files ? 1 : MEGABYTE;
    cli_progress_clear(&data->download);
    /* A few small files are read before anyone would look. */
    if (in_files && data->extracting_since == 0)
        data->extracting_since = wf_clock_seconds();
    if (in_files && wf_clock_seconds() - data->extracting_since < QUIET_SECONDS)
        return;
    if (!data->bar.unit || progress->stage != data->stage) {
        cli_progress_clear(&data->bar);
        data->bar = cli_progress_start(in_files ? "file" : "megabyte",
                                       wf_ceil_div((int64_t)progress->total, unit));
        data->stage = progress->stage;
    }
    cli_progress_show(&data->bar, (int64_t)progress->done / unit, stages[progress->stage], false);
}

static void show_download(const char *file, int64_t done, int64_t total, void *user) {
    cli_progress_download(file, done, total, &((cli_data *)user)->download);
}

static void show_left_out(const char *path, const char *reason, void *user) {
    cli_data *data = user;
    cli_progress_clear(&data->bar);
    if (data->left_out++ < MOST_LEFT_OUT_SHOWN || data->names_all)
        fprintf(stderr, "Left out: %s %s\n", path, reason);
}

static bool read_format(const char *name, weft_data_format *format) {
    static const struct {
        const char *name;
        weft_data_format format;
    } formats[] = {{"text", WEFT_DATA_TEXT},
                   {"csv", WEFT_DATA_CSV},
                   {"tsv", WEFT_DATA_TSV},
                   {"json", WEFT_DATA_JSON},
                   {"jsonl", WEFT_DATA_JSON}};
    for (size_t i = 0; i < WF_COUNT(formats); i++)
        if (strcmp(name, formats[i].name) == 0)
            *format = formats[i].format;
    return *format != WEFT_DATA_BY_NAME;
}

int cli_data_settle(const cli_command *command, cli_data *data) {
    weft_corpus_options *options = &data->options;
    if (data->format && !read_format(data->format, &options->format))
        return cli_wrong_call(command, "--format is text, csv, tsv, json or jsonl");
    if (data->separator) {
        bool tab = strcmp(data->separator, "tab") == 0 || strcmp(data->separator, "\\t") == 0;
        const char *separator = tab ? "\t" : data->separator;
        if (strlen(separator) != 1)
            return cli_wrong_call(command, "--separator is one ASCII character, or the word tab");
        options->separator = separator[0];
    }
    bool bpe = data->tokenizer && strcmp(data->tokenizer, "bpe") == 0;
    if (data->vocabulary > 0 && !bpe)
        return cli_wrong_call(command, "--vocabulary goes with --tokenizer bpe");
    data->learn.kind = bpe ? WEFT_TOKENIZER_BPE : WEFT_TOKENIZER_CHARACTERS;
    data->learn.vocabulary = (int32_t)data->vocabulary;
    if (bpe || (data->tokenizer && strcmp(data->tokenizer, "characters") == 0))
        options->learn = &data->learn;
    else
        options->tokenizer_file = data->tokenizer;
    data->ocr.download = true;
    options->ocr = data->uses_ocr || data->ocr.model ? &data->ocr : NULL;
    options->on_download = show_download;
    options->on_progress = show_progress;
    options->on_left_out = show_left_out;
    options->user = data;
    return CLI_GO_ON;
}

weft_status cli_data_end(cli_data *data, weft_status status) {
    cli_progress_clear(&data->bar);
    cli_progress_clear(&data->download);
    if (data->left_out > MOST_LEFT_OUT_SHOWN && !data->names_all)
        fprintf(stderr, "Left out: %" PRId64 " more, which `weft tokenize` names\n",
                data->left_out - MOST_LEFT_OUT_SHOWN);
    return status;
}

void cli_data_announce(const weft_corpus *corpus) {
    const weft_corpus_info *info = weft_corpus_describe(corpus);
    fprintf(stderr, "Data:   %zu tokens from %" PRIu64 " bytes in %d file%s", info->data.count,
            info->bytes, info->files, info->files == 1 ? "" : "s");
    for (int i = 0; i < info->data_set_count; i++)
        fprintf(stderr, "%s%s", i > 0 ? " and " : " of ", info->data_sets[i]);
    if (info->left_out > 0)
        fprintf(stderr, ", with %d left out", info->left_out);
    if (info->cache_file)
        fprintf(stderr, ", %s %s", info->reused ? "found in" : "cached in", info->cache_file);
    fprintf(stderr, "\n");
}
