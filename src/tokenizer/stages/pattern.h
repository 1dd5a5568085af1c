/* What a stage of a tokenizer looks for: a string, or a regular expression of the host's. */
#ifndef WF_TOKENIZER_STAGES_PATTERN_H
#define WF_TOKENIZER_STAGES_PATTERN_H

#include "tokenizer/unicode.h"

/* The classes of Hugging Face's `tokenizers`, in a form that every host reads alike. */
#define WF_WORD_CHARACTERS "\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}\\p{Join_Control}"
#define WF_PUNCTUATION "[\\x21-\\x2f\\x3a-\\x40\\x5b-\\x60\\x7b-\\x7e\\p{P}]"

typedef struct wf_pattern {
    void *regex; /* or else */
    const char *string;
    size_t size; /* not 0 */
} wf_pattern;

weft_status wf_pattern_compile(const weft_host *host, const char *expression, wf_pattern *pattern);
void wf_pattern_free(const weft_host *host, wf_pattern *pattern);

weft_status wf_pattern_match(const weft_host *host, const wf_pattern *pattern, const char *text,
                             size_t size, weft_match_visitor visit, void *state);

typedef struct wf_replacement {
    wf_pattern pattern;
    const char *content;
    size_t size;
    bool surrounds; /* each match stays, with the content on both of its sides */
} wf_replacement;

/* Appends a text with each match replaced. It fails once the result is longer than `most`. */
weft_status wf_replace(const weft_host *host, const wf_replacement *replacement, const char *text,
                       size_t size, size_t most, wf_text *result);

/* How long the stages may make a text. NFKC, which lengthens most, gives 11 bytes for one. */
size_t wf_most_growth(size_t size);
weft_status wf_check_growth(const wf_text *text, size_t most);

#endif
