/* Reading files into records, and the plainest format: running text. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include "io/data/reader.h"

#include <limits.h>
#include <string.h>
#include <strings.h>

#include "base/utf8.h"
#include "io/os/file.h"

enum {
    PROSE_BYTES = 1 << 20 /* the most in one record of a text file */
};

static size_t line_of(const wf_data_reader *reader, size_t at) {
    const char *text = reader->text;
    size_t line = 1;
    for (size_t i = 0; i < at; i++)
        line += text[i] == '\r' || (text[i] == '\n' && (i == 0 || text[i - 1] != '\r'));
    return line;
}

weft_status wf_data_blame(const wf_data_reader *reader, size_t at, weft_status status) {
    if (status == WEFT_OK)
        return WEFT_OK;
    return wf_fail(status, "%s, line %zu: %s", reader->file->path, line_of(reader, at),
                   weft_last_error());
}

static void trim(const char **text, size_t *size) {
    for (; *size > 0 && wf_is_blank(**text); --*size)
        ++*text;
    while (*size > 0 && wf_is_blank((*text)[*size - 1]))
        --*size;
}

bool wf_data_name_is(const char *found, size_t size, const char *name) {
    trim(&found, &size);
    return size == strlen(name) && strncasecmp(found, name, size) == 0;
}

static weft_status tidy_line_endings(wf_text *tidied, wf_data_record *record) {
    if (!memchr(record->text, '\r', record->size))
        return WEFT_OK;
    tidied->length = 0;
    wf_text_append(tidied, record->text, record->size);
    if (tidied->failed)
        return wf_fail_memory();
    char *text = tidied->data;
    size_t end = 0;
    for (size_t at = 0; at < record->size; at++) {
        if (text[at] == '\r') {
            at += text[at + 1] == '\n';
            text[at] = '\n';
        }
        text[end++] = text[at];
    }
    record->text = text;
    record->size = end;
    return WEFT_OK;
}

weft_status wf_data_emit(wf_data_reader *reader, size_t at, wf_data_record record) {
    if (record.kind == WF_RECORD_TEXT && wf_data_name_is(record.text, record.size, ""))
        return WEFT_OK;
    WF_TRY(tidy_line_endings(&reader->tidied, &record));
    reader->records++;
    const weft_corpus_options *options = reader->options;
    uint64_t done = reader->bytes_before + at;
    if (options->on_progress && done >= reader->progress.done + PROSE_BYTES) {
        reader->progress.done = done;
        options->on_progress(&reader->progress, options->user);
    }
    weft_status status = reader->sink.take(&record, reader->sink.state);
    if (status == WEFT_ERROR_IO || status == WEFT_ERROR_MEMORY) /* the data is not at fault */
        return status;
    return record.kind == WF_RECORD_PROSE ? wf_blame_file(reader->file->path, status)
                                          : wf_data_blame(reader, at, status);
}

static bool is_ascii_letter(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

/* Where the record from `start` ends. No BPE word goes on from a letter into a space, so a cut
 * there changes no token. Runs' hashes of their tokens depend on this rule. */
static size_t end_of_prose(const wf_data_reader *reader, size_t start) {
    const char *text = reader->text;
    if (reader->size - start <= PROSE_BYTES)
        return reader->size;
    for (size_t end = start + PROSE_BYTES; end > start; end--)
        if (wf_is_blank(text[end]) && is_ascii_letter(text[end - 1]))
            return end;
    size_t end = start + PROSE_BYTES;
    while (wf_utf8_decode(text + end, reader->size - end, &(uint32_t){0}) == 0)
        end--;
    return end - (text[end] == '\n' && text[end - 1] == '\r');
}

/* A file that others follow ends its last line, so that two never run together. */
static weft_status read_prose(wf_data_reader *reader, bool followed) {
    char final = reader->text[reader->size - 1];
    bool ends_line = followed && final != '\n' && final != '\r';
    for (size_t at = 0, end; at < reader->size; at = end) {
        end = end_of_prose(reader, at);
        wf_data_record record = {.text = reader->text + at,
                                 .size = end - at,
                                 .first = at == 0,
                                 .last = end == reader->size && !ends_line};
        WF_TRY(wf_data_emit(reader, at, record));
    }
    if (!ends_line)
        return WEFT_OK;
    return wf_data_emit(reader, reader->size,
                        (wf_data_record){.text = "\n", .size = 1, .last = true});
}

static weft_status check_encoding(const wf_data_reader *reader) {
    for (size_t at = 0, size; at < reader->size; at += size) {
        uint32_t code_point = (unsigned char)reader->text[at];
        bool ascii = code_point <= SCHAR_MAX; /* which saves a call for most bytes */
        size = ascii ? 1 : wf_utf8_decode(reader->text + at, reader->size - at, &code_point);
        if (size == 0 || code_point == 0)
            return wf_fail(
                WEFT_ERROR_FORMAT, "%s is binary or not UTF-8 text: line %zu has the byte 0x%02x",
                reader->file->path, line_of(reader, at), (unsigned char)reader->text[at]);
    }
    return WEFT_OK;
}

static weft_status read_contents(wf_data_reader *reader, bool followed) {
    WF_TRY(check_encoding(reader));
    weft_data_format format = reader->file->format;
    if (format == WEFT_DATA_JSON)
        WF_TRY(wf_data_read_json(reader));
    else if (format != WEFT_DATA_TEXT)
        WF_TRY(wf_data_read_table(reader));
    else if (reader->size > 0)
        WF_TRY(read_prose(reader, followed));
    if (reader->records == 0)
        return wf_fail(WEFT_ERROR_FORMAT, "%s holds no text", reader->file->path);
    return WEFT_OK;
}

static weft_status read_file(wf_data_reader *reader, const wf_data_file *file, bool followed) {
    weft_bytes bytes;
    WF_TRY(wf_data_file_map(file, &bytes));
    size_t bom = wf_utf8_bom_size(bytes.data, bytes.size);
    reader->file = file;
    reader->text = (const char *)bytes.data + bom;
    reader->size = bytes.size - bom;
    reader->records = 0;
    weft_status status = read_contents(reader, followed);
    reader->bytes_before += file->size;
    bytes.release(&bytes);
    return status;
}

weft_status wf_data_read(const wf_data_files *files, const weft_corpus_options *options,
                         weft_corpus_stage stage, wf_record_sink sink) {
    wf_data_reader reader = {options, sink, {stage, .total = files->bytes}};
    weft_status status = WEFT_OK;
    for (int i = 0; i < files->list.count && status == WEFT_OK; i++)
        status = read_file(&reader, &files->list.items[i], i + 1 < files->list.count);
    wf_text_free(&reader.tidied);
    return status;
}
