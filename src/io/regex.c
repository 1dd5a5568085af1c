#include "io/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/error.h"

static weft_status fail_regex(weft_status status, const char *action, int code) {
    PCRE2_UCHAR reason[WF_MESSAGE_SIZE];
    pcre2_get_error_message(code, reason, sizeof reason);
    return wf_fail(status, "cannot %s a regular expression: %s", action, (const char *)reason);
}

weft_status wf_regex_compile(const char *pattern, void **regex, void *user) {
    (void)user;
    int code;
    PCRE2_SIZE offset;
    *regex = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                           PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &code, &offset, NULL);
    if (!*regex)
        return fail_regex(WEFT_ERROR_FORMAT, "compile", code);
    pcre2_jit_compile(*regex, PCRE2_JIT_COMPLETE); /* where this fails, PCRE2 interprets */
    return WEFT_OK;
}

weft_status wf_regex_match(void *regex, const char *text, size_t size, weft_match_visitor visit,
                           void *state, void *user) {
    (void)user;
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    if (!match)
        return wf_fail_memory();
    const PCRE2_SIZE *span = pcre2_get_ovector_pointer(match);
    weft_status status = WEFT_OK;
    for (size_t at = 0; at < size && status == WEFT_OK; at = span[1]) {
        int code = pcre2_match(regex, (PCRE2_SPTR)text, size, at,
                               PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match, NULL);
        if (code == PCRE2_ERROR_NOMATCH)
            break;
        status =
            code < 0 ? fail_regex(WEFT_ERROR_LIMIT, "match", code) : visit(span[0], span[1], state);
    }
    pcre2_match_data_free(match);
    return status;
}

void wf_regex_free(void *regex, void *user) {
    (void)user;
    pcre2_code_free(regex);
}
