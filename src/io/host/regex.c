#include "io/host/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/error.h"
#include "base/size.h"
#include "base/utf8.h"

/* A pattern comes from a file, so its work is kept in proportion to the text. A try at one place
 * may take USUAL_STEPS. One that needs more, as a long run of spaces does, draws on an allowance
 * for the whole text. */
enum {
    USUAL_STEPS = 1 << 12,
    SPARE_STEPS_PER_BYTE = 64,
    MOST_HEAP_KIB = 64 * 1024 /* where PCRE2 interprets */
};

typedef struct search {
    const pcre2_code *regex;
    const char *text;
    size_t size;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    int64_t spare_steps;
} search;

static weft_status fail_regex(weft_status status, const char *action, int code) {
    if (code == PCRE2_ERROR_HEAP_FAILED || code == PCRE2_ERROR_NOMEMORY)
        return wf_fail_memory();
    PCRE2_UCHAR reason[WF_MESSAGE_SIZE];
    pcre2_get_error_message(code, reason, sizeof reason);
    return wf_fail(status, "cannot %s a regular expression: %s", action, (const char *)reason);
}

weft_status wf_regex_compile(const char *pattern, void **regex, void *user) {
    (void)user;
    int code;
    PCRE2_SIZE offset;
    uint32_t flags = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C | PCRE2_USE_OFFSET_LIMIT;
    *regex = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, flags, &code, &offset, NULL);
    if (!*regex)
        return fail_regex(WEFT_ERROR_FORMAT, "compile", code);
    pcre2_jit_compile(*regex, PCRE2_JIT_COMPLETE); /* where this fails, PCRE2 interprets */
    return WEFT_OK;
}

/* Looks for a match that starts from `first` up to and with `last`. */
static int try_places(search *self, size_t first, size_t last, int64_t steps) {
    pcre2_set_offset_limit(self->limits, last);
    pcre2_set_match_limit(self->limits, (uint32_t)wf_min(steps, UINT32_MAX));
    return pcre2_match(self->regex, (PCRE2_SPTR)self->text, self->size, first,
                       PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, self->match, self->limits);
}

static int try_harder(search *self, size_t at) {
    int code = try_places(self, at, at, USUAL_STEPS);
    for (int64_t steps = USUAL_STEPS; code == PCRE2_ERROR_MATCHLIMIT;) {
        steps *= 2;
        self->spare_steps -= steps;
        if (self->spare_steps < 0)
            break;
        code = try_places(self, at, at, steps);
    }
    return code;
}

static int find_next(search *self, size_t at) {
    int code = try_places(self, at, PCRE2_UNSET, USUAL_STEPS);
    if (code != PCRE2_ERROR_MATCHLIMIT)
        return code;
    for (code = PCRE2_ERROR_NOMATCH; at < self->size && code == PCRE2_ERROR_NOMATCH;) {
        code = try_harder(self, at);
        at += wf_utf8_decode(self->text + at, self->size - at, &(uint32_t){0});
    }
    return code;
}

static weft_status visit_matches(search *self, weft_match_visitor visit, void *state) {
    pcre2_set_heap_limit(self->limits, MOST_HEAP_KIB);
    const PCRE2_SIZE *span = pcre2_get_ovector_pointer(self->match);
    for (size_t at = 0; at < self->size; at = span[1]) {
        int code = find_next(self, at);
        if (code == PCRE2_ERROR_NOMATCH)
            break;
        WF_TRY(code < 0 ? fail_regex(WEFT_ERROR_LIMIT, "match", code)
                        : visit(span[0], span[1], state));
    }
    return WEFT_OK;
}

weft_status wf_regex_match(void *regex, const char *text, size_t size, weft_match_visitor visit,
                           void *state, void *user) {
    (void)user;
    search self = {regex,
                   text,
                   size,
                   pcre2_match_data_create(1, NULL),
                   pcre2_match_context_create(NULL),
                   (int64_t)size * SPARE_STEPS_PER_BYTE};
    weft_status status =
        self.match && self.limits ? visit_matches(&self, visit, state) : wf_fail_memory();
    pcre2_match_context_free(self.limits);
    pcre2_match_data_free(self.match);
    return status;
}

void wf_regex_free(void *regex, void *user) {
    (void)user;
    pcre2_code_free(regex);
}
