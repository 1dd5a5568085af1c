/* ask_matcher TOKENIZER reads a list of requests as JSON, and prints a list of answers. A request
 * has a "schema", and may ask for "samples" of it, or whether "texts" are valid. With "audit", each
 * mask of the samples is compared with what the matcher accepts token by token. */
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "io/os/file.h"
#include "weft/io.h"
#include "weft/schema.h"

enum {
    MOST_TOKENS = 20000,
    MOST_VOCABULARY = 1 << 18
};

static weft_tokenizer *tokenizer;
static weft_token_trie *trie;
static wf_random generator;
static uint32_t mask[MOST_VOCABULARY / 32];

static bool is_allowed(int32_t id) {
    return mask[id / 32] >> id % 32 & 1;
}

/* Whether the schema allows a start of a text, and then how far that has come. */
static bool try_text(const weft_schema *schema, const char *text, size_t size, weft_match *match) {
    weft_matcher *matcher;
    if (weft_matcher_create(schema, trie, &matcher) != WEFT_OK)
        abort();
    bool allowed = weft_matcher_accept(matcher, text, size) == WEFT_OK;
    *match = weft_matcher_state(matcher);
    weft_matcher_destroy(matcher);
    return allowed;
}

static weft_status audit_mask(const weft_schema *schema, wf_text *text) {
    const size_t length = text->length;
    for (int32_t id = 0; id < weft_tokenizer_size(tokenizer); id++) {
        size_t size;
        const char *bytes = weft_tokenizer_spell(tokenizer, id, &size);
        wf_text_append(text, bytes, size);
        bool allowed = !weft_tokenizer_is_special(tokenizer, id) &&
                       try_text(schema, text->data, text->length, &(weft_match){0});
        text->length = length;
        if (allowed != is_allowed(id))
            return wf_fail(WEFT_ERROR_FORMAT, "the mask is wrong for token %d", (int)id);
    }
    return WEFT_OK;
}

/* Any allowed token, but the longer the text, the more often one that closes something. */
static int32_t draw(int drawn) {
    static int32_t all[MOST_VOCABULARY], closing[MOST_VOCABULARY];
    uint64_t count = 0, closing_count = 0;
    for (int32_t id = 0; id < weft_tokenizer_size(tokenizer); id++) {
        size_t size;
        if (!is_allowed(id))
            continue;
        all[count++] = id;
        const char *bytes = weft_tokenizer_spell(tokenizer, id, &size);
        if (size == 1 && strchr(drawn < 200 ? "\"]},\\" : "\"]}", *bytes))
            closing[closing_count++] = id;
    }
    if (closing_count > 0 && wf_random_uniform(&generator) < fmin(0.15 + drawn / 300.0, 0.7))
        return closing[wf_random_below(&generator, closing_count)];
    return all[wf_random_below(&generator, count)];
}

static weft_status sample(const weft_schema *schema, weft_matcher *matcher, bool audit,
                          wf_text *text) {
    for (int drawn = 0; drawn < MOST_TOKENS; drawn++) {
        weft_match match = weft_matcher_state(matcher);
        if (match == WEFT_MATCH_FINISHED ||
            (match == WEFT_MATCH_COMPLETE && wf_random_below(&generator, 3) == 0))
            return WEFT_OK;
        WF_TRY(weft_matcher_mask(matcher, mask, MOST_VOCABULARY / 32));
        WF_TRY(audit ? audit_mask(schema, text) : WEFT_OK);
        size_t size;
        const char *bytes = weft_tokenizer_spell(tokenizer, draw(drawn), &size);
        WF_TRY(weft_matcher_accept(matcher, bytes, size));
        wf_text_append(text, bytes, size);
    }
    return wf_fail(WEFT_ERROR_LIMIT, "a sample does not end");
}

static weft_status add_sample(const weft_schema *schema, bool audit, json_t *samples) {
    weft_matcher *matcher;
    WF_TRY(weft_matcher_create(schema, trie, &matcher));
    wf_text text = {0};
    weft_status status = sample(schema, matcher, audit, &text);
    if (status == WEFT_OK && json_array_append_new(samples, json_stringn(text.data, text.length)))
        status = wf_fail(WEFT_ERROR_FORMAT, "a sample is not UTF-8");
    wf_text_free(&text);
    weft_matcher_destroy(matcher);
    return status;
}

static weft_status answer_for(const weft_schema *schema, json_t *request, json_t *answer) {
    json_t *samples = json_array(), *valid = json_array(), *text;
    json_object_set_new(answer, "samples", samples);
    json_object_set_new(answer, "valid", valid);
    for (int i = 0; i < json_integer_value(json_object_get(request, "samples")); i++)
        WF_TRY(add_sample(schema, json_is_true(json_object_get(request, "audit")), samples));
    size_t i;
    json_array_foreach(json_object_get(request, "texts"), i, text) {
        weft_match match;
        bool allowed = try_text(schema, json_string_value(text), json_string_length(text), &match);
        json_array_append_new(valid, json_boolean(allowed && match != WEFT_MATCH_PARTIAL));
    }
    return WEFT_OK;
}

static json_t *answer_request(json_t *request) {
    const char *source = json_string_value(json_object_get(request, "schema"));
    json_t *answer = json_object();
    weft_schema *schema;
    weft_status status = weft_schema_compile(weft_native_host(), source, strlen(source), &schema);
    if (status == WEFT_OK)
        status = answer_for(schema, request, answer);
    if (status != WEFT_OK)
        json_object_set_new(answer, "error", json_string(weft_last_error()));
    weft_schema_destroy(schema);
    return answer;
}

int main(int argc, char **argv) {
    wf_text file = {0};
    if (argc != 2 || wf_file_read(argv[1], SIZE_MAX / 2, &file) != WEFT_OK ||
        weft_tokenizer_read(weft_native_host(), file.data, file.length, &tokenizer) != WEFT_OK ||
        weft_token_trie_create(tokenizer, &trie) != WEFT_OK) {
        fprintf(stderr, "%s\n", weft_last_error());
        abort();
    }
    json_t *requests = json_loadf(stdin, JSON_ALLOW_NUL, NULL), *answers = json_array(), *request;
    size_t i;
    json_array_foreach(requests, i, request) {
        generator = wf_random_stream(1, i);
        json_array_append_new(answers, answer_request(request));
    }
    json_dumpf(answers, stdout, 0);
    json_decref(requests);
    json_decref(answers);
    weft_token_trie_destroy(trie);
    weft_tokenizer_destroy(tokenizer);
    wf_text_free(&file);
    return 0;
}
