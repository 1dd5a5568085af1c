#include "tokenizer/split.h"

#include "base/text.h"

/* Engines disagree on \s: PCRE2 adds U+180E, and JavaScript U+FEFF. Hugging Face's means Unicode's
 * White_Space, which they all know by name. */
static void spell_out_spaces(const char *pattern, wf_text *portable) {
    for (const char *at = pattern; *at;) {
        size_t size = at[0] == '\\' && at[1] ? 2 : 1;
        if (size == 2 && (at[1] == 's' || at[1] == 'S'))
            wf_text_printf(portable, "\\%c{White_Space}", at[1] == 's' ? 'p' : 'P');
        else
            wf_text_append(portable, at, size);
        at += size;
    }
}

weft_status wf_splitter_add(wf_splitter *splitter, const weft_host *host, const char *pattern) {
    if (!host || !host->compile_regex || !host->match_regex || !host->free_regex)
        return wf_fail(WEFT_ERROR_ARGUMENT, "BPE needs a host with regular expressions");
    if (splitter->count == WF_MOST_SPLIT_STAGES)
        return wf_fail(WEFT_ERROR_LIMIT, "it has more than %d pre-tokenizers",
                       WF_MOST_SPLIT_STAGES);
    splitter->host = *host;
    wf_text portable = {0};
    spell_out_spaces(pattern, &portable);
    void **stage = &splitter->stages[splitter->count];
    weft_status status = portable.failed
                             ? wf_fail_memory()
                             : host->compile_regex(wf_text_string(&portable), stage, host->user);
    wf_text_free(&portable);
    splitter->count += status == WEFT_OK;
    return status;
}

void wf_splitter_free(wf_splitter *splitter) {
    for (int i = 0; i < splitter->count; i++)
        splitter->host.free_regex(splitter->stages[i], splitter->host.user);
    splitter->count = 0;
}

typedef struct cutting {
    const wf_splitter *splitter;
    wf_word_visitor visit;
    void *state;
    int stage; /* that cuts what is passed on */
    const char *text;
    size_t done;
} cutting;

static weft_status pass_on(cutting *cut, size_t end);

static weft_status take_match(size_t start, size_t end, void *state) {
    WF_TRY(pass_on(state, start));
    return pass_on(state, end);
}

static weft_status pass_on(cutting *cut, size_t end) {
    const wf_splitter *splitter = cut->splitter;
    const char *piece = cut->text + cut->done;
    size_t size = end - cut->done;
    cut->done = end;
    if (size == 0)
        return WEFT_OK;
    if (cut->stage == splitter->count)
        return cut->visit(piece, size, cut->state);
    cutting inner = {splitter, cut->visit, cut->state, cut->stage + 1, piece};
    WF_TRY(splitter->host.match_regex(splitter->stages[cut->stage], piece, size, take_match, &inner,
                                      splitter->host.user));
    return pass_on(&inner, size);
}

weft_status wf_split_words(const wf_splitter *splitter, const char *text, size_t size,
                           wf_word_visitor visit, void *state) {
    return pass_on(&(cutting){splitter, visit, state, .text = text}, size);
}
