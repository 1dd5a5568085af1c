/* The host's memory runs out while a schema is compiled and followed. */
#include <string.h>

#include "faults/faults.h"
#include "weft/io.h"
#include "weft/schema.h"

static const char source[] =
    "{\"type\": \"object\", \"required\": [\"a\"], \"$defs\": {\"n\": {\"maximum\": 5}},"
    " \"properties\": {\"a\": {\"items\": {\"$ref\": \"#/$defs/n\"}, \"prefixItems\": [true]},"
    " \"b\": {\"oneOf\": [{\"const\": [1]},"
    " {\"type\": \"string\", \"pattern\": \"^[^b]+|c$\", \"maxLength\": 2}]}}}";
static const char text[] = "{\"a\": [{}, 4], \"b\": \"a\"}";

/* A matcher that has run out of memory goes on from where it was. */
static weft_status follow(weft_matcher *matcher) {
    weft_status first_failure = WEFT_OK;
    for (const char *byte = text; *byte; byte++) {
        uint32_t mask[1];
        weft_status status = weft_matcher_mask(matcher, mask, 1);
        if (status == WEFT_OK)
            status = weft_matcher_accept(matcher, byte, 1);
        if (status != WEFT_OK) {
            first_failure = status;
            assert_ok(weft_matcher_mask(matcher, mask, 1));
            assert_ok(weft_matcher_accept(matcher, byte, 1));
        }
        note_result(mask, sizeof mask);
    }
    assert_int_equal(weft_matcher_state(matcher), WEFT_MATCH_FINISHED);
    return first_failure;
}

static weft_status compile_and_follow(void *tokenizer) {
    weft_schema *schema;
    weft_token_trie *trie = NULL;
    weft_matcher *matcher = NULL;
    weft_status status = weft_schema_compile(weft_native_host(), source, strlen(source), &schema);
    if (status == WEFT_OK)
        status = weft_token_trie_create(tokenizer, &trie);
    if (status == WEFT_OK)
        status = weft_matcher_create(schema, trie, &matcher);
    if (status == WEFT_OK)
        status = follow(matcher);
    weft_matcher_destroy(matcher);
    weft_token_trie_destroy(trie);
    weft_schema_destroy(schema);
    return status;
}

static void schemas(void **state) {
    (void)state;
    weft_tokenizer *tokenizer;
    assert_ok(weft_tokenizer_train(text, strlen(text), &(weft_tokenizer_options){0}, &tokenizer));
    sweep_allocations("schema", compile_and_follow, tokenizer, (sweep_options){0});
    weft_tokenizer_destroy(tokenizer);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(schemas)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
