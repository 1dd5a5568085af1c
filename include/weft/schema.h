/* Text that must be JSON and follow a JSON Schema. docs/structured-output.md lists the keywords.
 *
 * Most programs compile a schema and give it to weft_lm_generate. A matcher is for those that draw
 * tokens themselves. Threads may share a schema and a trie; a matcher is for one at a time. */
#ifndef WEFT_SCHEMA_H
#define WEFT_SCHEMA_H

#include "weft/tokenizer.h"

WEFT_BEGIN_DECLS

typedef struct weft_schema weft_schema;

/* Compiles a JSON Schema; "{}" allows any JSON. A keyword that would not be enforced is
 * WEFT_ERROR_UNSUPPORTED, and the message names it. */
WEFT_API weft_status weft_schema_compile(const weft_host *host, const char *json, size_t size,
                                         weft_schema **schema);
WEFT_API void weft_schema_destroy(weft_schema *schema);

typedef struct weft_token_trie weft_token_trie;

/* An index of the bytes of a tokenizer's tokens, without the special ones. One serves any number
 * of matchers. */
WEFT_API weft_status weft_token_trie_create(const weft_tokenizer *tokenizer,
                                            weft_token_trie **trie);
WEFT_API void weft_token_trie_destroy(weft_token_trie *trie);

typedef struct weft_matcher weft_matcher;

/* Follows one text, from its start. Destroy it before its schema and its trie. */
WEFT_API weft_status weft_matcher_create(const weft_schema *schema, const weft_token_trie *trie,
                                         weft_matcher **matcher);
WEFT_API void weft_matcher_destroy(weft_matcher *matcher);

/* Marks the tokens that may come next: id `i` is bit `i % 32` of `mask[i / 32]`. There must be a
 * bit for each id of the tokenizer. The text can be finished after any of these tokens, if the
 * vocabulary can spell the rest. Where it has no token for an unfinished text, this fails. */
WEFT_API weft_status weft_matcher_mask(weft_matcher *matcher, uint32_t *mask, size_t count);

/* Adds bytes to the text, such as those of weft_tokenizer_spell. If the schema does not allow them
 * it is WEFT_ERROR_FORMAT, and nothing changes. */
WEFT_API weft_status weft_matcher_accept(weft_matcher *matcher, const char *text, size_t size);

typedef enum weft_match {
    WEFT_MATCH_PARTIAL,
    WEFT_MATCH_COMPLETE, /* the text is valid as it is, but may go on, as a number may */
    WEFT_MATCH_FINISHED  /* it is valid, and nothing can follow */
} weft_match;

/* How far the text has come. */
WEFT_API weft_match weft_matcher_state(const weft_matcher *matcher);

WEFT_END_DECLS

#endif
