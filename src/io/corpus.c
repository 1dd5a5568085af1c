#include "io/corpus.h"

#include "base/size.h"
#include "base/utf8.h"
#include "io/file.h"

#define MOST_BYTES ((size_t)WF_GIB)

/* Checks the part of `text` from `start` on, which came from `path`, and tidies it in place. */
static weft_status tidy(const char *path, wf_text *text, size_t start) {
    char *data = text->data;
    size_t end = start;
    size_t line = 1;
    size_t at = start + wf_utf8_bom_size(data + start, text->length - start);
    while (at < text->length) {
        uint32_t code_point;
        size_t size = wf_utf8_decode(data + at, text->length - at, &code_point);
        if (size == 0 || code_point == 0)
            return wf_fail(WEFT_ERROR_FORMAT,
                           "%s is binary or not UTF-8 text: line %zu has the byte 0x%02x", path,
                           line, (unsigned char)data[at]);
        if (code_point == '\r') {
            at += data[at + 1] == '\n';
            data[at] = '\n';
        }
        line += data[at] == '\n';
        for (size_t i = 0; i < size; i++)
            data[end++] = data[at++];
    }
    text->length = end;
    data[end] = '\0';
    return end > start ? WEFT_OK : wf_fail(WEFT_ERROR_FORMAT, "%s is empty", path);
}

weft_status wf_corpus_read(const char *const *paths, int count, wf_text *text) {
    for (int i = 0; i < count; i++) {
        if (text->length > 0 && text->data[text->length - 1] != '\n')
            wf_text_append(text, "\n", 1);
        size_t start = text->length;
        weft_status status =
            wf_file_read(paths[i], start < MOST_BYTES ? MOST_BYTES - start : 0, text);
        if (status == WEFT_ERROR_LIMIT)
            return wf_fail(status, "%s takes the text past its limit of 1 GiB", paths[i]);
        WF_TRY(status);
        WF_TRY(tidy(paths[i], text, start));
    }
    return WEFT_OK;
}
