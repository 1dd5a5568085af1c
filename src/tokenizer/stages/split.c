#include "tokenizer/stages/split.h"

#include <string.h>

weft_status wf_splitter_add(wf_splitter *splitter, const weft_host *host, wf_split_stage stage) {
    if (splitter->count == WF_MOST_SPLIT_STAGES) {
        wf_pattern_free(host, &stage.pattern);
        return wf_fail(WEFT_ERROR_LIMIT, "it has more than %d pre-tokenizers",
                       WF_MOST_SPLIT_STAGES);
    }
    splitter->host = *host;
    splitter->stages[splitter->count++] = stage;
    return WEFT_OK;
}

weft_status wf_splitter_add_regex(wf_splitter *splitter, const weft_host *host,
                                  wf_split_action action, const char *expression) {
    wf_split_stage stage = {action};
    WF_TRY(wf_pattern_compile(host, expression, &stage.pattern));
    return wf_splitter_add(splitter, host, stage);
}

void wf_splitter_free(wf_splitter *splitter) {
    for (int i = 0; i < splitter->count; i++)
        wf_pattern_free(&splitter->host, &splitter->stages[i].pattern);
    splitter->count = 0;
}

typedef struct splitting {
    const wf_splitter *splitter;
    weft_text_visitor visit;
    void *state;
} splitting;

/* One stage at work on one piece. The bytes from `start` to `done` wait to be passed on. */
typedef struct cutting {
    const splitting *whole;
    const wf_split_stage *stage;
    const char *text;
    wf_place place;
    size_t start, done;
    bool after_match;
} cutting;

static weft_status run_stage(const splitting *whole, const wf_split_stage *stage, const char *text,
                             size_t size, wf_place place);

static weft_status pass_on(cutting *cut) {
    size_t start = cut->start;
    cut->start = cut->done;
    return run_stage(cut->whole, cut->stage + 1, cut->text + start, cut->done - start,
                     start == 0 ? cut->place : WF_AFTER_A_CUT);
}

static bool joins(wf_split_action action, bool after_match, bool is_match) {
    switch (action) {
    case WF_SPLIT_CONTIGUOUS:
        return is_match == after_match;
    case WF_SPLIT_MERGED_WITH_PREVIOUS:
        return is_match && !after_match;
    case WF_SPLIT_MERGED_WITH_NEXT:
        return after_match && !is_match;
    default:
        return false;
    }
}

/* Takes a match, or all that lies between two. */
static weft_status take_span(cutting *cut, size_t end, bool matched) {
    if (end == cut->done)
        return WEFT_OK;
    bool is_match = matched != cut->stage->inverted;
    if (!joins(cut->stage->action, cut->after_match, is_match))
        WF_TRY(pass_on(cut));
    if (is_match && cut->stage->action == WF_SPLIT_REMOVED)
        cut->start = end;
    cut->done = end;
    cut->after_match = is_match;
    return WEFT_OK;
}

static weft_status take_match(size_t start, size_t end, void *state) {
    WF_TRY(take_span(state, start, false));
    return take_span(state, end, true);
}

static weft_status mark_spaces(const splitting *whole, const wf_split_stage *stage,
                               const char *text, size_t size, wf_place place) {
    const wf_pattern *mark = &stage->pattern;
    bool wanted = stage->action == WF_MARK_ALWAYS
                      ? place != WF_GOING_ON
                      : stage->action == WF_MARK_FIRST && place == WF_AT_START;
    bool marked_already =
        text[0] == ' ' || (size >= mark->size && memcmp(text, mark->string, mark->size) == 0);
    wf_text marked = {0};
    if (wanted && !marked_already)
        wf_text_append(&marked, mark->string, mark->size);
    const wf_replacement spaces = {{.string = " ", .size = 1}, mark->string, mark->size};
    weft_status status = wf_replace(NULL, &spaces, text, size, SIZE_MAX, &marked);
    if (status == WEFT_OK)
        status = run_stage(whole, stage + 1, marked.data, marked.length, place);
    wf_text_free(&marked);
    return status;
}

static weft_status run_stage(const splitting *whole, const wf_split_stage *stage, const char *text,
                             size_t size, wf_place place) {
    const wf_splitter *splitter = whole->splitter;
    if (size == 0)
        return WEFT_OK;
    if (stage == splitter->stages + splitter->count)
        return whole->visit(text, size, whole->state);
    if (stage->action >= WF_MARK_ALWAYS)
        return mark_spaces(whole, stage, text, size, place);
    cutting cut = {whole, stage, text, place};
    WF_TRY(wf_pattern_match(&splitter->host, &stage->pattern, text, size, take_match, &cut));
    WF_TRY(take_span(&cut, size, false));
    return pass_on(&cut);
}

weft_status wf_split_words(const wf_splitter *splitter, const char *text, size_t size,
                           wf_place place, weft_text_visitor visit, void *state) {
    return run_stage(&(splitting){splitter, visit, state}, splitter->stages, text, size, place);
}
