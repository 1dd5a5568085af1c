/* Finding added tokens in a text, at a cost that does not grow with their number. */
#ifndef WF_TOKENIZER_ADDED_H
#define WF_TOKENIZER_ADDED_H

#include "tokenizer/tables.h"

typedef enum wf_added_kind {
    WF_ADDED_PLAIN,
    WF_ADDED_SPECIAL,
    WF_ADDED_ANY
} wf_added_kind;

/* A trie, whose root is node 0. A zeroed one is empty and ready; free its links. */
typedef struct wf_added_index {
    /* From a node and a byte to the next node, and from a node and WF_BYTE_VALUES plus a kind to
     * the first token of that kind which ends there. */
    wf_number_map links;
    int32_t last_node;
    bool starts[WF_BYTE_VALUES]; /* some token does with this byte */
} wf_added_index;

weft_status wf_added_insert(wf_added_index *index, const char *bytes, size_t size, int32_t id,
                            bool special);

/* The longest token of this kind that the text starts with, or WEFT_NO_TOKEN. */
int32_t wf_added_longest(const wf_added_index *index, wf_added_kind kind, const char *text,
                         size_t size);

#endif
