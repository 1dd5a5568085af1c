#include "io/host/unicode.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/text.h"
#include "base/utf8.h"

enum {
    SHARP_S = 0xdf,
    DOTTED_CAPITAL_I = 0x130,
    MOST_MARKS = 1024 /* in a row, since utf8proc sorts them in quadratic time */
};

/* utf8proc maps one character to one, so the two common letters that become two are set apart. */
static void append_in_case(wf_text *changed, uint32_t letter, bool upper) {
    if (letter == (upper ? SHARP_S : DOTTED_CAPITAL_I)) {
        wf_text_printf(changed, "%s", upper ? "SS" : "i\u0307");
        return;
    }
    char bytes[WF_UTF8_MOST_BYTES];
    int32_t other = (upper ? utf8proc_toupper : utf8proc_tolower)((int32_t)letter);
    wf_text_append(changed, bytes, wf_utf8_encode((uint32_t)other, bytes));
}

static weft_status change_case(const char *text, size_t size, bool upper, weft_text_visitor visit,
                               void *state) {
    wf_text changed = {0};
    for (size_t at = 0; at < size;) {
        uint32_t letter = 0;
        at += wf_utf8_decode(text + at, size - at, &letter);
        append_in_case(&changed, letter, upper);
    }
    weft_status status =
        changed.failed ? wf_fail_memory() : visit(wf_text_string(&changed), changed.length, state);
    wf_text_free(&changed);
    return status;
}

static weft_status check_marks(const char *text, size_t size) {
    size_t marks = 0;
    for (size_t at = 0; at < size;) {
        uint32_t letter = 0;
        at += wf_utf8_decode(text + at, size - at, &letter);
        marks = utf8proc_get_property((int32_t)letter)->combining_class != 0 ? marks + 1 : 0;
        if (marks > MOST_MARKS)
            return wf_fail(WEFT_ERROR_LIMIT, "the text has more than %d combining marks in a row",
                           MOST_MARKS);
    }
    return WEFT_OK;
}

weft_status wf_unicode_normalize(weft_text_form form, const char *text, size_t size,
                                 weft_text_visitor visit, void *state, void *user) {
    (void)user;
    if (form == WEFT_TEXT_LOWERCASE || form == WEFT_TEXT_UPPERCASE)
        return change_case(text, size, form == WEFT_TEXT_UPPERCASE, visit, state);
    WF_TRY(check_marks(text, size));
    bool composed = form == WEFT_TEXT_NFC || form == WEFT_TEXT_NFKC;
    bool compatible = form == WEFT_TEXT_NFKC || form == WEFT_TEXT_NFKD;
    utf8proc_option_t options = UTF8PROC_STABLE | (compatible ? UTF8PROC_COMPAT : 0) |
                                (composed ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE);
    utf8proc_uint8_t *normal;
    utf8proc_ssize_t length =
        utf8proc_map((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)size, &normal, options);
    if (length == UTF8PROC_ERROR_NOMEM)
        return wf_fail_memory();
    if (length < 0)
        return wf_fail(WEFT_ERROR_FORMAT, "cannot normalize the text: %s", utf8proc_errmsg(length));
    weft_status status = visit((const char *)normal, (size_t)length, state);
    free(normal);
    return status;
}
