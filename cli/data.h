/* The flags that say how data is read and tokenized, and the messages about it. */
#ifndef CLI_DATA_H
#define CLI_DATA_H

#include "command.h"
#include "progress.h"
#include "weft/io.h"

typedef struct cli_data {
    const char *format, *separator, *tokenizer;
    int64_t vocabulary;
    bool uses_ocr;
    weft_ocr_load_options ocr;
    weft_tokenizer_options learn;
    weft_corpus_options options; /* whole after cli_data_settle */
    weft_corpus_stage stage;     /* that the bar shows */
    cli_progress bar, download;
    double extracting_since; /* a clock reading, or 0 */
    bool names_all;          /* that is left out, and not only the first few */
    int64_t left_out;
} cli_data;

/* clang-format off */
#define CLI_DATA_FLAGS(data)                                                                       \
    {"tokenizer", "KIND", "characters, bpe, or the path of a tokenizer.json (characters)",         \
     .text = &(data)->tokenizer},                                                                  \
    {"vocabulary", "N", "the most tokens that bpe learns (4096)",                                  \
     .integer = &(data)->vocabulary, .least = 1, .most = INT32_MAX},                               \
    CLI_READING_FLAGS(data)

#define CLI_READING_FLAGS(data)                                                                    \
    CLI_FORMAT_FLAGS(data),                                                                        \
    {"cache", "DIR", "where tokens are cached (~/.cache, for 16 MiB of data or more)",             \
     .text = &(data)->options.cache}

#define CLI_FORMAT_FLAGS(data)                                                                     \
    {"format", "NAME", "text, csv, tsv, json or jsonl (by each file's extension)",                 \
     .text = &(data)->format},                                                                     \
    {"column", "NAME", "a column or JSON's key (text, or messages); a,b is a prompt and a reply",  \
     .text = &(data)->options.column},                                                             \
    {"separator", "CHAR", "between a table's cells, or the word tab (as its header shows)",        \
     .text = &(data)->separator},                                                                  \
    {"encoding", "NAME", "of files with no byte order mark, such as windows-1252 (UTF-8)",         \
     .text = &(data)->options.encoding},                                                           \
    {"ocr", NULL, "read the text of scans and images, which are otherwise left out",               \
     .on = &(data)->uses_ocr},                                                                     \
    {"ocr-model", "SIZE", "do so with these models: tiny, small or medium (small)",                \
     .text = &(data)->ocr.model},                                                                  \
    {"verbatim", NULL, "unpack and extract nothing, so that HTML keeps its tags",                  \
     .on = &(data)->options.verbatim},                                                             \
    {"subset", "NAME", "of a data set on Hugging Face (its default one)",                          \
     .text = &(data)->options.subset},                                                             \
    {"split", "NAME", "of that data set (train)", .text = &(data)->options.split}
/* clang-format on */

/* Turns the flags into `options`. Gives CLI_GO_ON or the status to exit with. */
int cli_data_settle(const cli_command *command, cli_data *data);

/* Call it once the corpus is open, or has failed to open. It passes `status` on. */
weft_status cli_data_end(cli_data *data, weft_status status);

/* Prints one line on standard error. */
void cli_data_announce(const weft_corpus *corpus);

#endif
