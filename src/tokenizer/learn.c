/* Gathering what a vocabulary is made from: a text's characters, or its words and their counts. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "tokenizer/models/bpe.h"

enum {
    DEFAULT_VOCABULARY = 4096
};

struct weft_tokenizer_learner {
    weft_tokenizer_options options;
    bool has_text;
    wf_words specials;
    bool *seen; /* by code point */
    wf_splitter splitter;
    wf_words words;
};

static weft_status prepare(weft_tokenizer_learner *learner) {
    weft_tokenizer_options *options = &learner->options;
    if (options->kind == WEFT_TOKENIZER_CHARACTERS) {
        learner->seen = calloc(WF_CODE_POINTS, sizeof *learner->seen);
        return learner->seen ? WEFT_OK : wf_fail_memory();
    }
    if (options->kind != WEFT_TOKENIZER_BPE)
        return wf_fail(WEFT_ERROR_ARGUMENT, "there is no tokenizer of kind %d", options->kind);
    if (options->vocabulary == 0)
        options->vocabulary = DEFAULT_VOCABULARY;
    if (options->vocabulary < WF_BYTE_VALUES || options->vocabulary > WF_MOST_TOKENS)
        return wf_fail(WEFT_ERROR_ARGUMENT, "a BPE vocabulary has %d to %d tokens, not %" PRId32,
                       WF_BYTE_VALUES, WF_MOST_TOKENS, options->vocabulary);
    return wf_splitter_add_regex(&learner->splitter, options->host, WF_SPLIT_ISOLATED,
                                 WF_GPT2_PATTERN);
}

weft_status weft_tokenizer_learner_create(const weft_tokenizer_options *options,
                                          weft_tokenizer_learner **learner) {
    WF_REQUIRE(learner);
    *learner = NULL;
    weft_tokenizer_learner *made = calloc(1, sizeof *made);
    if (!made)
        return wf_fail_memory();
    if (options)
        made->options = *options;
    weft_status status = prepare(made);
    if (status == WEFT_OK)
        *learner = made;
    else
        weft_tokenizer_learner_destroy(made);
    return status;
}

void weft_tokenizer_learner_destroy(weft_tokenizer_learner *learner) {
    if (!learner)
        return;
    wf_words_free(&learner->specials);
    wf_words_free(&learner->words);
    wf_splitter_free(&learner->splitter);
    free(learner->seen);
    free(learner);
}

static weft_status note_characters(bool *seen, const char *text, size_t size) {
    for (size_t at = 0; at < size;) {
        uint32_t code_point = 0;
        at += wf_utf8_decode(text + at, size - at, &code_point);
        if (code_point == 0)
            return wf_fail(WEFT_ERROR_FORMAT, "the text has a NUL at byte %zu", at - 1);
        seen[code_point] = true;
    }
    return WEFT_OK;
}

static weft_status count_word(const char *bytes, size_t size, void *user) {
    wf_words *words = user;
    if (size > WF_MOST_WORD_BYTES - words->bytes && !wf_words_find(words, bytes, size))
        return wf_fail(WEFT_ERROR_LIMIT, "the text's distinct words pass the limit of 512 MiB");
    wf_word *word;
    WF_TRY(wf_words_add(words, bytes, size, &word));
    word->value++;
    return WEFT_OK;
}

weft_status weft_tokenizer_learner_add(weft_tokenizer_learner *learner, const char *text,
                                       size_t size) {
    WF_REQUIRE(learner);
    WF_REQUIRE(text);
    WF_TRY(wf_check_utf8(text, size));
    learner->has_text |= size > 0;
    if (learner->seen)
        return note_characters(learner->seen, text, size);
    return wf_split_words(&learner->splitter, text, size, WF_AT_START, count_word, &learner->words);
}

weft_status weft_tokenizer_learner_reserve(weft_tokenizer_learner *learner, const char *spelling) {
    WF_REQUIRE(learner);
    WF_REQUIRE(spelling);
    size_t size = strlen(spelling);
    WF_TRY(wf_check_utf8(spelling, size));
    if (size == 0 || wf_utf8_decode(spelling, size, &(uint32_t){0}) == size)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the special token \"%s\" needs two characters or more",
                       spelling);
    return count_word(spelling, size, &learner->specials);
}

static weft_status define_characters(const bool *seen, weft_tokenizer *tokenizer) {
    for (uint32_t code_point = 0; code_point < WF_CODE_POINTS; code_point++) {
        if (!seen[code_point])
            continue;
        char bytes[WF_UTF8_MOST_BYTES];
        size_t size = wf_utf8_encode(code_point, bytes);
        WF_TRY(wf_tokenizer_define(tokenizer, tokenizer->pieces.count, bytes, size));
    }
    return WEFT_OK;
}

static weft_status define_merges(const weft_tokenizer_learner *learner, weft_tokenizer *tokenizer) {
    int32_t most = learner->options.vocabulary - learner->specials.list.count;
    if (most < WF_BYTE_VALUES)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "a vocabulary of %" PRId32 " has no room for %d bytes and %d special tokens",
                       learner->options.vocabulary, WF_BYTE_VALUES, learner->specials.list.count);
    WF_TRY(wf_splitter_add_regex(&tokenizer->splitter, &learner->splitter.host, WF_SPLIT_ISOLATED,
                                 WF_GPT2_PATTERN));
    return wf_bpe_train(tokenizer, &learner->words, &learner->specials, most);
}

static weft_status define_tokens(const weft_tokenizer_learner *learner, weft_tokenizer *tokenizer) {
    WF_TRY(learner->seen ? define_characters(learner->seen, tokenizer)
                         : define_merges(learner, tokenizer));
    for (int i = 0; i < learner->specials.list.count; i++) {
        const wf_word *special = &learner->specials.list.items[i];
        wf_piece piece = {special->bytes, special->size, .special = true};
        WF_TRY(wf_tokenizer_define_added(tokenizer, tokenizer->pieces.count, piece));
    }
    return wf_chat_settle(tokenizer, learner->options.host);
}

weft_status weft_tokenizer_learner_finish(const weft_tokenizer_learner *learner,
                                          weft_tokenizer **tokenizer) {
    WF_REQUIRE(tokenizer);
    *tokenizer = NULL;
    WF_REQUIRE(learner);
    if (!learner->has_text)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the text is empty");
    WF_TRY(wf_tokenizer_create(learner->seen ? WF_MODEL_BPE : WF_MODEL_BYTE_BPE, tokenizer));
    return wf_tokenizer_keep_if(define_tokens(learner, *tokenizer), tokenizer);
}

weft_status weft_tokenizer_train(const char *text, size_t size,
                                 const weft_tokenizer_options *options,
                                 weft_tokenizer **tokenizer) {
    WF_REQUIRE(tokenizer);
    *tokenizer = NULL;
    WF_REQUIRE(text);
    weft_tokenizer_learner *learner;
    WF_TRY(weft_tokenizer_learner_create(options, &learner));
    weft_status status = weft_tokenizer_learner_add(learner, text, size);
    if (status == WEFT_OK)
        status = weft_tokenizer_learner_finish(learner, tokenizer);
    weft_tokenizer_learner_destroy(learner);
    return status;
}
