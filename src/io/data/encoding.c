#include "io/data/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "base/size.h"

#define MARK(bytes) bytes, sizeof(bytes) - 1

enum {
    BLOCK_BYTES = 16 * 1024 /* of UTF-8 at a time */
};

const char *wf_encoding_of(const weft_bytes *bytes, const char *given) {
    static const struct {
        const char *mark;
        size_t size;
        const char *encoding;
    } marks[] = {{MARK("\xef\xbb\xbf"), NULL},
                 {MARK("\xff\xfe\0\0"), "UTF-32LE"},
                 {MARK("\0\0\xfe\xff"), "UTF-32BE"},
                 {MARK("\xff\xfe"), "UTF-16LE"},
                 {MARK("\xfe\xff"), "UTF-16BE"}};
    for (size_t i = 0; i < WF_COUNT(marks); i++)
        if (bytes->size >= marks[i].size && memcmp(bytes->data, marks[i].mark, marks[i].size) == 0)
            return marks[i].encoding;
    return given;
}

static weft_status convert_with(iconv_t converter, const weft_bytes *bytes, wf_text *text) {
    char *in = (char *)bytes->data;
    size_t left = bytes->size;
    /* The last call, with no input, gives what the converter held back. */
    for (bool last = false; !last && !text->failed;) {
        char block[BLOCK_BYTES], *out = block;
        size_t room = sizeof block;
        last = left == 0;
        bool bad =
            iconv(converter, last ? NULL : &in, &left, &out, &room) == (size_t)-1 && errno != E2BIG;
        wf_text_append(text, block, sizeof block - room);
        if (bad && !text->failed)
            return wf_fail(WEFT_ERROR_FORMAT, "has the byte 0x%02x", left ? (unsigned char)*in : 0);
    }
    return text->failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_encoding_convert(const char *encoding, const weft_bytes *bytes, wf_text *text) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1) /* NOLINT(performance-no-int-to-ptr) */
        return errno == ENOMEM
                   ? wf_fail_memory()
                   : wf_fail(WEFT_ERROR_ARGUMENT,
                             "there is no encoding \"%s\"; iconv -l lists the names", encoding);
    weft_status status = convert_with(converter, bytes, text);
    iconv_close(converter);
    return status;
}

weft_status wf_encoding_check(const char *encoding) {
    if (encoding[0] == '\0') /* to iconv, that of the locale */
        return wf_fail(WEFT_ERROR_ARGUMENT, "the encoding's name is empty");
    wf_text nothing = {0};
    weft_status status = wf_encoding_convert(encoding, &(weft_bytes){""}, &nothing);
    wf_text_free(&nothing);
    return status;
}

/* There one byte is too few for a character. */
bool wf_encoding_is_wide(const char *encoding) {
    wf_text text = {0};
    bool wide = wf_encoding_convert(encoding, &(weft_bytes){"a", 1}, &text) == WEFT_ERROR_FORMAT;
    wf_text_free(&text);
    return wide;
}
