/* Finding added tokens in a text, at a cost that does not grow with their number. */
#ifndef WF_TOKENIZER_STAGES_ADDED_H
#define WF_TOKENIZER_STAGES_ADDED_H

#include "tokenizer/tables.h"

/* Each byte of a rendered conversation has an origin: the template, or the data that it was given.
 * A special token counts only where all of it is the template's. */
typedef uint16_t wf_origin;

enum {
    WF_FROM_TEMPLATE,
    WF_FROM_DATA,    /* other than a message */
    WF_FROM_MESSAGE, /* the first one; the others follow */
    WF_MOST_MESSAGES = UINT16_MAX - WF_FROM_MESSAGE
};

/* Sets of tokens, as bits. */
enum {
    WF_ADDED_PLAIN = 1, /* these two are looked for in the text as it is given */
    WF_ADDED_SPECIAL = 2,
    WF_ADDED_PLAIN_NORMALIZED = 4, /* and these two after the normalizer */
    WF_ADDED_SPECIAL_NORMALIZED = 8,
    WF_ADDED_EVERY_SPECIAL = 16 /* of both kinds, by the spelling that the file gives */
};

/* A trie, whose root is node 0. A zeroed one is empty and ready; free its links. */
typedef struct wf_added_index {
    /* From a node and a byte to the next node, and from a node and WF_BYTE_VALUES plus a set to
     * the first token of that set which ends there. */
    wf_number_map links;
    int32_t last_node;
    uint8_t starts[WF_BYTE_VALUES]; /* the sets that have a token with this first byte */
    uint8_t sets;                   /* those that are not empty */
} wf_added_index;

weft_status wf_added_insert(wf_added_index *index, const char *bytes, size_t size, int32_t id,
                            int set);

/* The longest token of these sets that the text starts with, and its `length`; or WEFT_NO_TOKEN and
 * 0. `origins` is optional. */
int32_t wf_added_longest(const wf_added_index *index, int sets, const char *text,
                         const wf_origin *origins, size_t size, size_t *length);

#endif
