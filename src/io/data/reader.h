/* What the readers of the data formats share. */
#ifndef WF_IO_DATA_READER_H
#define WF_IO_DATA_READER_H

#include <jansson.h>

#include "base/size.h"
#include "io/data/file.h"

/* Of one JSON value, or one cell of a table. */
#define WF_MOST_RECORD_BYTES ((size_t)WF_GIB)

typedef struct wf_data_reader {
    const weft_corpus_options *options;
    wf_record_sink sink;
    weft_corpus_progress progress;
    const wf_data_file *file;
    const char *text; /* the file after its BOM: UTF-8 with no NUL */
    size_t size;
    double file_bytes_a_byte; /* of the text; 1 unless it was converted */
    weft_data_format format;  /* WEFT_DATA_BY_NAME is a table that is called neither CSV nor TSV */
    uint64_t bytes_before;    /* in earlier files */
    int64_t records;          /* of this file so far */
    wf_text tidied;
} wf_data_reader;

/* Hands over the record that starts at byte `at`, with LF for each line ending. A row's text that
 * is blank is dropped, unless the sink takes blanks. */
weft_status wf_data_emit(wf_data_reader *reader, size_t at, wf_data_record record);

/* Makes each CRLF, and each CR alone, into LF. */
void wf_data_tidy_lines(wf_text *text);

/* Counts from 1. */
size_t wf_data_line_of(const wf_data_reader *reader, size_t at);

/* Gives `status`. If it is a failure, puts the file and the line of byte `at` before the message.
 */
weft_status wf_data_blame(const wf_data_reader *reader, size_t at, weft_status status);

#define wf_data_fail(reader, at, ...)                                                              \
    (wf_data_blame(reader, at, wf_fail(WEFT_ERROR_FORMAT, __VA_ARGS__)), WEFT_ERROR_FORMAT)

/* Whether a column or a key has this name, apart from letter case and the spaces around it. */
bool wf_data_name_is(const char *found, size_t size, const char *name);
bool wf_data_names_match(const char *first, size_t first_size, const char *second,
                         size_t second_size);

static inline bool wf_is_blank(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r';
}

/* Hands over what the record at byte `at` holds. It may change `value`. */
weft_status wf_record_take(wf_data_reader *reader, size_t at, json_t *value);

/* The records of a file such as {"version": 1, "data": [...]}, or NULL. */
json_t *wf_records_within(const weft_corpus_options *options, json_t *value);

bool wf_record_is_message(json_t *value);

/* Whether the value of a record's member can matter, by its key. */
bool wf_record_key_is_read(const weft_corpus_options *options, const char *key);

/* The keys that a reply to a prompt may have. NULL ends them. */
extern const char *const wf_reply_keys[];

/* The formats, which read.c chooses among. */
weft_status wf_data_read_prose(wf_data_reader *reader, bool followed);
weft_status wf_data_read_table(wf_data_reader *reader);
weft_status wf_data_read_json(wf_data_reader *reader);

/* Whether the text starts with a header of several columns, one of which is the wanted one. With
 * `titles` it may be below some. */
bool wf_data_has_header(wf_data_reader *reader, bool titles);

/* Whether the text starts as a JSON object or a list of records does. */
bool wf_data_starts_as_json(wf_data_reader *reader);

#endif
