/* Cutting a text into the words that BPE merges within. */
#ifndef WF_TOKENIZER_SPLIT_H
#define WF_TOKENIZER_SPLIT_H

#include "weft/host.h"

#define WF_GPT2_PATTERN                                                                            \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"

enum {
    WF_MOST_SPLIT_STAGES = 8
};

/* Each stage cuts the pieces of the one before at both ends of every match. */
typedef struct wf_splitter {
    weft_host host;
    void *stages[WF_MOST_SPLIT_STAGES];
    int count;
} wf_splitter;

weft_status wf_splitter_add(wf_splitter *splitter, const weft_host *host, const char *pattern);
void wf_splitter_free(wf_splitter *splitter);

/* Visits the words of well-formed UTF-8. None is empty, and together they are the text. */
typedef weft_status (*wf_word_visitor)(const char *word, size_t size, void *state);
weft_status wf_split_words(const wf_splitter *splitter, const char *text, size_t size,
                           wf_word_visitor visit, void *state);

#endif
