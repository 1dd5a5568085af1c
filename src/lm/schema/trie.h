/* The bytes of a vocabulary's tokens as a trie, in one array, with each node before its children.
 */
#ifndef WF_LM_SCHEMA_TRIE_H
#define WF_LM_SCHEMA_TRIE_H

#include "base/arena.h"
#include "weft/schema.h"

enum {
    WF_MOST_TOKEN_BYTES = 1024 /* a longer token is left out */
};

typedef struct wf_trie_node {
    int32_t after;    /* the first node that is not below it */
    int32_t first_id; /* the tokens that end here are `ids` from this up to the next node's */
    uint16_t depth;   /* how many bytes come before its own */
    uint8_t byte;
} wf_trie_node;

struct weft_token_trie {
    wf_arena arena;
    wf_trie_node *nodes; /* and one more, for its `first_id` */
    int32_t node_count;
    int32_t *ids;
    int32_t vocabulary;
    int32_t longest; /* token, in bytes */
};

#endif
