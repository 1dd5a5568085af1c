/* From a file's bytes to its text, and to the reader of its format. */
#include <limits.h>

#include "base/utf8.h"
#include "io/data/encoding.h"
#include "io/data/reader.h"

static weft_status check_utf8(const wf_data_reader *reader) {
    for (size_t at = 0, size; at < reader->size; at += size) {
        uint32_t code_point = (unsigned char)reader->text[at];
        bool ascii = code_point <= SCHAR_MAX; /* which saves a call for most bytes */
        size = ascii ? 1 : wf_utf8_decode(reader->text + at, reader->size - at, &code_point);
        if (size == 0 || code_point == 0)
            return wf_fail(WEFT_ERROR_FORMAT,
                           "%s is binary or not UTF-8 text: line %zu has the byte 0x%02x; if it is "
                           "text, give its encoding, such as %s",
                           reader->file->path, wf_data_line_of(reader, at),
                           (unsigned char)reader->text[at], size ? "UTF-16LE" : "windows-1252");
    }
    return WEFT_OK;
}

/* `converted` holds the text of a file that is not UTF-8. */
static weft_status find_text(wf_data_reader *reader, const weft_bytes *bytes, wf_text *converted) {
    const char *encoding =
        reader->file->is_utf8 ? NULL : wf_encoding_of(bytes, reader->options->encoding);
    weft_status status = encoding ? wf_encoding_convert(encoding, bytes, converted) : WEFT_OK;
    const char *text = encoding ? wf_text_string(converted) : bytes->data;
    size_t size = encoding ? converted->length : bytes->size;
    size_t bom = wf_utf8_bom_size(text, size);
    reader->text = text + bom;
    reader->size = size - bom;
    reader->file_bytes_a_byte = size > 0 ? (double)bytes->size / (double)size : 1;
    if (status == WEFT_ERROR_FORMAT)
        return wf_fail(status, "%s is not %s text: line %zu %s", reader->file->path, encoding,
                       wf_data_line_of(reader, reader->size), weft_last_error());
    WF_TRY(status);
    return check_utf8(reader);
}

/* Where the name tells nothing, the first bytes do. Options that are meant for a table make one of
 * it, unless other files have a use for them. */
static weft_data_format format_shown(wf_data_reader *reader, const wf_data_files *files) {
    const weft_corpus_options *options = reader->options;
    bool asked = options->column || options->separator;
    if (wf_data_starts_as_json(reader))
        return WEFT_DATA_JSON;
    bool table = (asked && !files->has_records) || wf_data_has_header(reader, asked);
    return table ? WEFT_DATA_BY_NAME : WEFT_DATA_TEXT;
}

static weft_status read_text(wf_data_reader *reader, const wf_data_files *files, bool followed) {
    reader->format = reader->file->format;
    if (reader->format == WEFT_DATA_BY_NAME)
        reader->format = format_shown(reader, files);
    if (reader->format == WEFT_DATA_JSON)
        WF_TRY(wf_data_read_json(reader));
    else if (reader->format != WEFT_DATA_TEXT)
        WF_TRY(wf_data_read_table(reader));
    else if (reader->size > 0)
        WF_TRY(wf_data_read_prose(reader, followed));
    if (reader->records == 0)
        return wf_fail(WEFT_ERROR_FORMAT, "%s holds no text", reader->file->path);
    return WEFT_OK;
}

static weft_status read_file(wf_data_reader *reader, const wf_data_files *files, int index) {
    weft_bytes bytes;
    reader->file = &files->list.items[index];
    reader->records = 0;
    WF_TRY(wf_data_file_map(reader->file, &bytes));
    wf_text converted = {0};
    weft_status status = find_text(reader, &bytes, &converted);
    if (status == WEFT_OK)
        status = read_text(reader, files, index + 1 < files->list.count);
    reader->bytes_before += reader->file->size;
    wf_text_free(&converted);
    bytes.release(&bytes);
    return status;
}

weft_status wf_data_read(const wf_data_files *files, const weft_corpus_options *options,
                         weft_corpus_stage stage, wf_record_sink sink) {
    wf_data_reader reader = {options, sink, {stage, .total = files->bytes}};
    weft_status status = WEFT_OK;
    for (int i = 0; i < files->list.count && status == WEFT_OK; i++)
        status = read_file(&reader, files, i);
    wf_text_free(&reader.tidied);
    return status;
}
