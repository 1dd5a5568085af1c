/* The plainest format: running text. */
#include "base/utf8.h"
#include "io/data/reader.h"

enum {
    PROSE_BYTES = 1 << 20 /* the most in one record */
};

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
weft_status wf_data_read_prose(wf_data_reader *reader, bool followed) {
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
