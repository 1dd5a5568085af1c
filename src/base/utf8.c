#include "base/utf8.h"

#include <string.h>

enum {
    TAIL_MARK = 0x80,
    TAIL_BITS = 6,
    TAIL_MASK = (1 << TAIL_BITS) - 1,
    FIRST_SURROGATE = 0xd800,
    LAST_SURROGATE = 0xdfff
};

/* By length less one: the lead byte's mark, its bits of the code point, and the least of those. */
static const struct {
    uint32_t mark, mask, least;
} forms[WF_UTF8_MOST_BYTES] = {
    {0x00, 0x7f, 0}, {0xc0, 0x1f, 0x80}, {0xe0, 0x0f, 0x800}, {0xf0, 0x07, 0x10000}};

size_t wf_utf8_decode(const char *text, size_t size, uint32_t *code_point) {
    const unsigned char *bytes = (const unsigned char *)text;
    size_t tails = 0;
    while (tails < WF_UTF8_MOST_BYTES && (bytes[0] & ~forms[tails].mask) != forms[tails].mark)
        tails++;
    if (tails == WF_UTF8_MOST_BYTES || tails >= size)
        return 0;
    uint32_t value = bytes[0] & forms[tails].mask;
    for (size_t i = 1; i <= tails; i++) {
        if ((bytes[i] & ~TAIL_MASK) != TAIL_MARK)
            return 0;
        value = value << TAIL_BITS | (bytes[i] & TAIL_MASK);
    }
    if (value < forms[tails].least || value >= WF_CODE_POINTS ||
        (value >= FIRST_SURROGATE && value <= LAST_SURROGATE))
        return 0;
    *code_point = value;
    return tails + 1;
}

size_t wf_utf8_valid_size(const char *text, size_t size) {
    uint32_t code_point;
    size_t at = 0, length;
    while (at < size && (length = wf_utf8_decode(text + at, size - at, &code_point)) > 0)
        at += length;
    return at;
}

bool wf_utf8_is_valid(const char *text, size_t size) {
    return wf_utf8_valid_size(text, size) == size;
}

size_t wf_utf8_encode(uint32_t code_point, char bytes[WF_UTF8_MOST_BYTES]) {
    size_t tails = WF_UTF8_MOST_BYTES - 1;
    while (tails > 0 && code_point < forms[tails].least)
        tails--;
    for (size_t i = tails; i > 0; i--) {
        bytes[i] = (char)(TAIL_MARK | (code_point & TAIL_MASK));
        code_point >>= TAIL_BITS;
    }
    bytes[0] = (char)(forms[tails].mark | code_point);
    return tails + 1;
}

size_t wf_utf8_bom_size(const char *text, size_t size) {
    static const char bom[] = "\xef\xbb\xbf";
    size_t length = sizeof bom - 1;
    return size >= length && memcmp(text, bom, length) == 0 ? length : 0;
}
