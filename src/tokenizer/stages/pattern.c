#include "tokenizer/stages/pattern.h"

#include "base/size.h"

enum {
    MOST_GROWTH = 64
};

/* Engines disagree on \s: PCRE2 adds U+180E, and JavaScript U+FEFF. Hugging Face's means Unicode's
 * White_Space, which they all know by name. */
static void spell_out_spaces(const char *expression, wf_text *portable) {
    for (const char *at = expression; *at;) {
        size_t size = at[0] == '\\' && at[1] ? 2 : 1;
        if (size == 2 && (at[1] == 's' || at[1] == 'S'))
            wf_text_printf(portable, "\\%c{White_Space}", at[1] == 's' ? 'p' : 'P');
        else
            wf_text_append(portable, at, size);
        at += size;
    }
}

weft_status wf_pattern_compile(const weft_host *host, const char *expression, wf_pattern *pattern) {
    *pattern = (wf_pattern){0};
    if (!host || !host->compile_regex || !host->match_regex || !host->free_regex)
        return wf_fail(WEFT_ERROR_ARGUMENT, "this tokenizer needs a host with regular expressions");
    wf_text portable = {0};
    spell_out_spaces(expression, &portable);
    void *regex = NULL;
    weft_status status = portable.failed
                             ? wf_fail_memory()
                             : host->compile_regex(wf_text_string(&portable), &regex, host->user);
    wf_text_free(&portable);
    if (status == WEFT_OK)
        pattern->regex = regex;
    return status;
}

void wf_pattern_free(const weft_host *host, wf_pattern *pattern) {
    if (pattern->regex)
        host->free_regex(pattern->regex, host->user);
    pattern->regex = NULL;
}

weft_status wf_pattern_match(const weft_host *host, const wf_pattern *pattern, const char *text,
                             size_t size, weft_match_visitor visit, void *state) {
    if (!pattern->string)
        return host->match_regex(pattern->regex, text, size, visit, state, host->user);
    for (size_t at = 0; (at = wf_find(text, size, at, pattern->string, pattern->size)) < size;
         at += pattern->size)
        WF_TRY(visit(at, at + pattern->size, state));
    return WEFT_OK;
}

size_t wf_most_growth(size_t size) {
    size_t most = SIZE_MAX;
    wf_size_mul(size + MOST_GROWTH, MOST_GROWTH, &most);
    return most;
}

weft_status wf_check_growth(const wf_text *text, size_t most) {
    if (text->length > most)
        return wf_fail(WEFT_ERROR_LIMIT, "the tokenizer makes a text more than %d times as long",
                       MOST_GROWTH);
    return text->failed ? wf_fail_memory() : WEFT_OK;
}

typedef struct replacing {
    const wf_replacement *replacement;
    const char *text;
    size_t done, most;
    wf_text *result;
} replacing;

static weft_status replace_match(size_t start, size_t end, void *state) {
    replacing *self = state;
    const wf_replacement *replacement = self->replacement;
    wf_text_append(self->result, self->text + self->done, start - self->done);
    wf_text_append(self->result, replacement->content, replacement->size);
    if (replacement->surrounds) {
        wf_text_append(self->result, self->text + start, end - start);
        wf_text_append(self->result, replacement->content, replacement->size);
    }
    self->done = end;
    return wf_check_growth(self->result, self->most);
}

weft_status wf_replace(const weft_host *host, const wf_replacement *replacement, const char *text,
                       size_t size, size_t most, wf_text *result) {
    replacing self = {replacement, text, .most = most, result};
    WF_TRY(wf_pattern_match(host, &replacement->pattern, text, size, replace_match, &self));
    wf_text_append(result, text + self.done, size - self.done);
    return wf_check_growth(result, most);
}
