#include "io/data/reader.h"

#include <string.h>
#include <utf8proc.h>

#include "base/utf8.h"
#include "io/os/error.h"

enum {
    PROGRESS_BYTES = 1 << 20 /* between two reports */
};

size_t wf_data_line_of(const wf_data_reader *reader, size_t at) {
    const char *text = reader->text;
    size_t line = 1;
    for (size_t i = 0; i < at; i++)
        line += text[i] == '\r' || (text[i] == '\n' && (i == 0 || text[i - 1] != '\r'));
    return line;
}

weft_status wf_data_blame(const wf_data_reader *reader, size_t at, weft_status status) {
    if (status == WEFT_OK)
        return WEFT_OK;
    return wf_fail(status, "%s, %s %zu: %s", reader->file->path,
                   reader->file->is_parquet ? "row" : "line", wf_data_line_of(reader, at),
                   weft_last_error());
}

static void trim(const char **text, size_t *size) {
    for (; *size > 0 && wf_is_blank(**text); --*size)
        ++*text;
    while (*size > 0 && wf_is_blank((*text)[*size - 1]))
        --*size;
}

/* Takes the first character off a text, in lower case whatever the locale is. */
static int32_t take_lower(const char **text, size_t *size) {
    uint32_t code_point;
    size_t taken = wf_utf8_decode(*text, *size, &code_point);
    int32_t lower = taken ? utf8proc_tolower((int32_t)code_point) : -(unsigned char)**text;
    taken += taken == 0;
    *text += taken;
    *size -= taken;
    return lower;
}

bool wf_data_names_match(const char *first, size_t first_size, const char *second,
                         size_t second_size) {
    trim(&first, &first_size);
    trim(&second, &second_size);
    while (first_size > 0 && second_size > 0)
        if (take_lower(&first, &first_size) != take_lower(&second, &second_size))
            return false;
    return first_size == second_size;
}

bool wf_data_name_is(const char *found, size_t size, const char *name) {
    return wf_data_names_match(found, size, name, strlen(name));
}

void wf_data_tidy_lines(wf_text *text) {
    size_t end = 0;
    for (size_t at = 0; at < text->length; at++) {
        if (text->data[at] == '\r') {
            at += text->data[at + 1] == '\n';
            text->data[at] = '\n';
        }
        text->data[end++] = text->data[at];
    }
    text->length = end;
}

static weft_status tidy_line_endings(wf_text *tidied, wf_data_record *record) {
    if (!memchr(record->text, '\r', record->size))
        return WEFT_OK;
    tidied->length = 0;
    wf_text_append(tidied, record->text, record->size);
    if (tidied->failed)
        return wf_fail_memory();
    wf_data_tidy_lines(tidied);
    record->text = tidied->data;
    record->size = tidied->length;
    return WEFT_OK;
}

weft_status wf_data_emit(wf_data_reader *reader, size_t at, wf_data_record record) {
    if (record.kind == WF_RECORD_TEXT && !reader->sink.takes_blanks &&
        wf_data_name_is(record.text, record.size, ""))
        return WEFT_OK;
    WF_TRY(tidy_line_endings(&reader->tidied, &record));
    reader->records++;
    const weft_corpus_options *options = reader->options;
    uint64_t done = reader->bytes_before + (uint64_t)((double)at * reader->file_bytes_a_byte);
    if (options->on_progress && done >= reader->progress.done + PROGRESS_BYTES) {
        reader->progress.done = done;
        options->on_progress(&reader->progress, options->user);
    }
    weft_status status = reader->sink.take(&record, reader->sink.state);
    if (status == WEFT_ERROR_IO || status == WEFT_ERROR_MEMORY) /* the data is not at fault */
        return status;
    return record.kind == WF_RECORD_PROSE ? wf_blame_file(reader->file->path, status)
                                          : wf_data_blame(reader, at, status);
}
