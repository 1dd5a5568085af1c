#include "lm/schema/trie.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"

typedef struct token {
    const char *bytes;
    int32_t size, id;
    uint16_t shared; /* bytes with the one before it */
} token;

static int by_bytes(const void *first, const void *second) {
    const token *a = first, *b = second;
    int order = memcmp(a->bytes, b->bytes, (size_t)wf_min(a->size, b->size));
    return order != 0 ? order : a->size - b->size;
}

static int32_t sort_tokens(const weft_tokenizer *tokenizer, token *tokens) {
    int32_t count = 0;
    for (int32_t id = 0; id < weft_tokenizer_size(tokenizer); id++) {
        size_t size;
        const char *bytes = weft_tokenizer_spell(tokenizer, id, &size);
        if (bytes && size > 0 && size <= WF_MOST_TOKEN_BYTES &&
            !weft_tokenizer_is_special(tokenizer, id))
            tokens[count++] = (token){bytes, (int32_t)size, id};
    }
    qsort(tokens, (size_t)count, sizeof *tokens, by_bytes);
    for (token *next = tokens + 1; next < tokens + count; next++)
        while (next->shared < wf_min(next->size, next[-1].size) &&
               next->bytes[next->shared] == next[-1].bytes[next->shared])
            next->shared++;
    return count;
}

/* In sorted order, each token adds a node for each byte that it does not share. */
static weft_status build(weft_token_trie *trie, const token *tokens, int32_t count) {
    int64_t nodes = 0;
    for (int32_t i = 0; i < count; i++)
        nodes += tokens[i].size - tokens[i].shared;
    trie->nodes = nodes < INT32_MAX ? WF_NEW(&trie->arena, wf_trie_node, nodes + 1) : NULL;
    trie->ids = WF_NEW(&trie->arena, int32_t, count);
    if (!trie->nodes || !trie->ids)
        return wf_fail_memory();
    int32_t path[WF_MOST_TOKEN_BYTES], depth = 0;
    for (int32_t i = 0; i < count; i++) {
        while (depth > tokens[i].shared)
            trie->nodes[path[--depth]].after = trie->node_count;
        for (; depth < tokens[i].size; depth++) {
            path[depth] = trie->node_count++;
            trie->nodes[path[depth]] =
                (wf_trie_node){(int32_t)nodes, i, (uint16_t)depth, (uint8_t)tokens[i].bytes[depth]};
        }
        trie->ids[i] = tokens[i].id;
        trie->longest = (int32_t)wf_max(trie->longest, depth);
    }
    trie->nodes[nodes].first_id = count;
    return WEFT_OK;
}

weft_status weft_token_trie_create(const weft_tokenizer *tokenizer, weft_token_trie **trie) {
    WF_REQUIRE(trie);
    *trie = NULL;
    WF_REQUIRE(tokenizer);
    weft_token_trie *made = calloc(1, sizeof *made);
    token *tokens = calloc((size_t)weft_tokenizer_size(tokenizer) + 1, sizeof *tokens);
    weft_status status =
        made && tokens ? build(made, tokens, sort_tokens(tokenizer, tokens)) : wf_fail_memory();
    free(tokens);
    if (status != WEFT_OK) {
        weft_token_trie_destroy(made);
        return status;
    }
    made->vocabulary = weft_tokenizer_size(tokenizer);
    *trie = made;
    return WEFT_OK;
}

void weft_token_trie_destroy(weft_token_trie *trie) {
    if (trie)
        wf_arena_free(&trie->arena);
    free(trie);
}
