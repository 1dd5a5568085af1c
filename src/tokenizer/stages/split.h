/* Pre-tokenizers, which cut a text into the words that a model gives ids for. */
#ifndef WF_TOKENIZER_STAGES_SPLIT_H
#define WF_TOKENIZER_STAGES_SPLIT_H

#include "tokenizer/stages/pattern.h"

#define WF_GPT2_PATTERN                                                                            \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"

enum {
    WF_MOST_SPLIT_STAGES = 8
};

/* Where a piece of text starts, which decides whether it gets a space before it. */
typedef enum wf_place {
    WF_AT_START,    /* of the whole text */
    WF_AFTER_A_CUT, /* by an added token, or by a pre-tokenizer */
    WF_GOING_ON     /* from text that was encoded before */
} wf_place;

typedef enum wf_split_action {
    /* These cut, and say what becomes of a match. */
    WF_SPLIT_ISOLATED,
    WF_SPLIT_REMOVED,
    WF_SPLIT_CONTIGUOUS,
    WF_SPLIT_MERGED_WITH_PREVIOUS,
    WF_SPLIT_MERGED_WITH_NEXT,
    /* These write each space as the pattern's string, and say when a piece must start with one. */
    WF_MARK_ALWAYS,
    WF_MARK_FIRST,
    WF_MARK_NEVER
} wf_split_action;

typedef struct wf_split_stage {
    wf_split_action action;
    wf_pattern pattern;
    bool inverted; /* what lies between the matches counts as the matches */
} wf_split_stage;

/* Each stage works on the pieces of the one before. */
typedef struct wf_splitter {
    weft_host host;
    wf_split_stage stages[WF_MOST_SPLIT_STAGES];
    int count;
} wf_splitter;

/* The splitter takes the stage's pattern, also when it fails. */
weft_status wf_splitter_add(wf_splitter *splitter, const weft_host *host, wf_split_stage stage);
weft_status wf_splitter_add_regex(wf_splitter *splitter, const weft_host *host,
                                  wf_split_action action, const char *expression);
void wf_splitter_free(wf_splitter *splitter);

/* Visits the words of well-formed UTF-8. None is empty. */
weft_status wf_split_words(const wf_splitter *splitter, const char *text, size_t size,
                           wf_place place, weft_text_visitor visit, void *state);

#endif
