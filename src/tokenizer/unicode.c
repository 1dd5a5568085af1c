#include "tokenizer/unicode.h"

#include <limits.h>
#include <string.h>

#include "base/size.h"
#include "base/utf8.h"

enum {
    TAIL_MASK = 0xc0,
    TAIL_MARK = 0x80
};

bool wf_is_space(uint32_t code_point) {
    static const uint32_t ranges[][2] = {
        {'\t', '\r'},     {' ', ' '},       {0x85, 0x85},     {0xa0, 0xa0},     {0x1680, 0x1680},
        {0x2000, 0x200a}, {0x2028, 0x2029}, {0x202f, 0x202f}, {0x205f, 0x205f}, {0x3000, 0x3000}};
    for (size_t i = 0; i < WF_COUNT(ranges) && code_point >= ranges[i][0]; i++)
        if (code_point <= ranges[i][1])
            return true;
    return false;
}

size_t wf_next_character(const char *text, size_t size, size_t at) {
    do
        at++;
    while (at < size && (text[at] & TAIL_MASK) == TAIL_MARK);
    return at;
}

size_t wf_previous_character(const char *text, size_t at) {
    do
        at--;
    while (at > 0 && (text[at] & TAIL_MASK) == TAIL_MARK);
    return at;
}

static bool passes(const char *text, size_t size, bool (*test)(uint32_t)) {
    uint32_t code_point = 0;
    return wf_utf8_decode(text, size, &code_point) > 0 && test(code_point);
}

size_t wf_leading(const char *text, size_t size, bool (*test)(uint32_t)) {
    size_t at = 0;
    while (at < size && passes(text + at, size - at, test))
        at = wf_next_character(text, size, at);
    return at;
}

size_t wf_trailing(const char *text, size_t size, bool (*test)(uint32_t)) {
    size_t end = size;
    for (size_t at; end > 0; end = at) {
        at = wf_previous_character(text, end);
        if (!passes(text + at, end - at, test))
            break;
    }
    return size - end;
}

size_t wf_find(const char *text, size_t size, size_t at, const char *part, size_t part_size) {
    for (; at < size && part_size <= size - at; at++) {
        const char *first = memchr(text + at, part[0], size - at - part_size + 1);
        if (!first)
            break;
        at = (size_t)(first - text);
        if (memcmp(first, part, part_size) == 0)
            return at;
    }
    return size;
}

static weft_status append(const char *text, size_t size, void *state) {
    wf_text *result = state;
    wf_text_append(result, text, size);
    return result->failed ? wf_fail_memory() : WEFT_OK;
}

static size_t ascii_length(const char *text, size_t size) {
    size_t at = 0;
    while (at < size && (unsigned char)text[at] <= SCHAR_MAX)
        at++;
    return at;
}

/* ASCII is in every normal form, and most text is ASCII, so that needs no host. */
weft_status wf_append_in_form(const weft_host *host, weft_text_form form, const char *text,
                              size_t size, wf_text *result) {
    if (ascii_length(text, size) < size) {
        if (!host || !host->normalize)
            return wf_fail(WEFT_ERROR_ARGUMENT, "this text needs a host with normalize");
        return host->normalize(form, text, size, append, result, host->user);
    }
    WF_TRY(append(text, size, result));
    for (char *at = result->data + result->length - size; at < result->data + result->length;
         at++) {
        if (form == WEFT_TEXT_LOWERCASE && *at >= 'A' && *at <= 'Z')
            *at += 'a' - 'A';
        if (form == WEFT_TEXT_UPPERCASE && *at >= 'a' && *at <= 'z')
            *at -= 'a' - 'A';
    }
    return WEFT_OK;
}

weft_status wf_check_utf8(const char *text, size_t size) {
    for (size_t at = ascii_length(text, size); at < size;
         at += ascii_length(text + at, size - at)) {
        size_t length = wf_utf8_decode(text + at, size - at, &(uint32_t){0});
        if (length == 0)
            return wf_fail(WEFT_ERROR_FORMAT, "the text is not UTF-8 at byte %zu", at);
        at += length;
    }
    return WEFT_OK;
}
