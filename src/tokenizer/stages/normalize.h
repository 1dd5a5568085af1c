/* Normalizers, which rewrite a text before it is cut into words. */
#ifndef WF_TOKENIZER_STAGES_NORMALIZE_H
#define WF_TOKENIZER_STAGES_NORMALIZE_H

#include "tokenizer/stages/split.h"

enum {
    WF_MOST_NORMALIZERS = 32
};

typedef enum wf_normalizer_action {
    WF_NORMALIZE_FORM,
    WF_NORMALIZE_REPLACE,
    WF_NORMALIZE_PREPEND, /* the replacement's content */
    WF_NORMALIZE_STRIP_START,
    WF_NORMALIZE_STRIP_END,
    /* The content is SentencePiece's table of replacements, and the pattern finds graphemes. */
    WF_NORMALIZE_PRECOMPILED
} wf_normalizer_action;

typedef struct wf_normalizer_step {
    wf_normalizer_action action;
    wf_replacement replacement;
    weft_text_form form;
} wf_normalizer_step;

typedef struct wf_normalizer {
    weft_host host;
    wf_normalizer_step steps[WF_MOST_NORMALIZERS];
    int count;
} wf_normalizer;

/* The normalizer takes the step's pattern, also when it fails. */
weft_status wf_normalizer_add(wf_normalizer *normalizer, const weft_host *host,
                              wf_normalizer_step step);
void wf_normalizer_free(wf_normalizer *normalizer);

/* Replaces what `result` holds. */
weft_status wf_normalize(const wf_normalizer *normalizer, const char *text, size_t size,
                         wf_place place, wf_text *result);

#endif
