/* An input is a tokenizer.json, then a NUL and a text. With no JSON, BPE is learned from the text
 * and saved, and that file is read. */
#include <string.h>

#include "base/size.h"
#include "fuzz.h"
#include "io/os/file.h"
#include "lm/train/excerpts.h"
#include "weft/io.h"

enum {
    LEARNED_VOCABULARY = 300,
    EXCERPT_LENGTH = 8
};

typedef struct span {
    const char *text;
    size_t size;
} span;

/* The file of a byte-level tokenizer may use one name for a byte and for an added token, such as
 * "é". Only a name in visible ASCII means the same as both. */
static bool has_one_meaning(const weft_tokenizer *tokenizer, int32_t id) {
    const wf_piece *piece = &tokenizer->pieces.items[id];
    for (size_t i = 0; piece->added && i < piece->size; i++)
        if ((unsigned char)piece->bytes[i] > '~')
            return false;
    return !piece->strips_left && !piece->strips_right;
}

/* Whether decoding must give back the text, since no stage changes it. */
static bool is_lossless(const weft_tokenizer *tokenizer) {
    for (int i = 0; i < tokenizer->splitter.count; i++)
        if (tokenizer->splitter.stages[i].action != WF_SPLIT_ISOLATED)
            return false;
    return tokenizer->normalizer.count == 0 &&
           (tokenizer->model == WF_MODEL_BYTE_BPE || !tokenizer->source);
}

static void check_spelling(const weft_tokenizer *tokenizer, const weft_tokens *tokens, span text) {
    weft_detokenizer *detokenizer;
    REQUIRE(weft_detokenizer_create(tokenizer, &detokenizer) == WEFT_OK);
    wf_text spelled = {0};
    bool unambiguous = is_lossless(tokenizer);
    for (size_t i = 0, size; i <= tokens->count; i++) {
        int32_t id = i < tokens->count ? tokens->ids[i] : WEFT_NO_TOKEN;
        REQUIRE(i == tokens->count || (id >= 0 && id < weft_tokenizer_size(tokenizer)));
        unambiguous &= id == WEFT_NO_TOKEN || has_one_meaning(tokenizer, id);
        const char *characters = weft_detokenizer_next(detokenizer, id, &size);
        wf_text_append(&spelled, characters, size);
    }
    REQUIRE(wf_check_utf8(spelled.data, spelled.length) == WEFT_OK);
    if (unambiguous)
        REQUIRE(spelled.length == text.size && memcmp(spelled.data, text.text, text.size) == 0);
    wf_text_free(&spelled);
    weft_detokenizer_destroy(detokenizer);
}

static void encode(const weft_tokenizer *tokenizer, span text, bool markup) {
    weft_tokens tokens = {0};
    weft_status status = (markup ? weft_tokenizer_encode_markup
                                 : weft_tokenizer_encode)(tokenizer, text.text, text.size, &tokens);
    if (status == WEFT_OK)
        check_spelling(tokenizer, &tokens, text);
    else
        REQUIRE(tokens.count == 0 && status != WEFT_ERROR_MEMORY);
    for (size_t i = 0; !markup && i < tokens.count; i++)
        REQUIRE(!weft_tokenizer_is_special(tokenizer, tokens.ids[i]) ||
                tokens.ids[i] == tokenizer->unknown);
    weft_tokens_free(&tokens);
}

static void converse(const weft_tokenizer *tokenizer, span text) {
    const weft_chat_message messages[] = {{WEFT_CHAT_SYSTEM, "", 0},
                                          {WEFT_CHAT_USER, text.text, text.size},
                                          {WEFT_CHAT_ASSISTANT, text.text, text.size}};
    weft_tokens tokens = {0};
    if (weft_tokenizer_encode_conversation(tokenizer, messages, WF_COUNT(messages), &tokens) ==
        WEFT_OK) {
        wf_excerpts excerpts = {0};
        weft_status status = wf_excerpts_cut(tokenizer, &(weft_lm_data){tokens.ids, tokens.count},
                                             EXCERPT_LENGTH, &excerpts);
        for (int i = 0; status == WEFT_OK && i < excerpts.list.count; i++) {
            const wf_excerpt *excerpt = &excerpts.list.items[i];
            REQUIRE(excerpt->start < excerpt->first_target && excerpt->end <= tokens.count);
            REQUIRE(wf_excerpt_inputs(excerpt) <= EXCERPT_LENGTH);
        }
        wf_arena_free(&excerpts.arena);
        REQUIRE(weft_tokenizer_open_reply(tokenizer, &tokens, &(int32_t){0}) == WEFT_OK);
    }
    weft_tokens_free(&tokens);
}

static weft_status read_and_use(span json, span text) {
    weft_tokenizer *tokenizer;
    weft_status status = weft_tokenizer_read(weft_native_host(), json.text, json.size, &tokenizer);
    REQUIRE(status != WEFT_ERROR_MEMORY && (status == WEFT_OK) == (tokenizer != NULL));
    WF_TRY(status);
    encode(tokenizer, text, false);
    encode(tokenizer, text, true);
    converse(tokenizer, text);
    weft_tokenizer_destroy(tokenizer);
    return WEFT_OK;
}

static void learn(span text) {
    weft_tokenizer_options options = {WEFT_TOKENIZER_BPE, LEARNED_VOCABULARY, weft_native_host()};
    weft_tokenizer *learned;
    if (weft_tokenizer_train(text.text, text.size, &options, &learned) != WEFT_OK)
        return;
    encode(learned, text, false);
    wf_text json = {0};
    REQUIRE(weft_tokenizer_write(learned, wf_text_writer(&json)) == WEFT_OK);
    REQUIRE(read_and_use((span){json.data, json.length}, text) == WEFT_OK);
    wf_text_free(&json);
    weft_tokenizer_destroy(learned);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *start = (const char *)bytes, *nul = memchr(start, '\0', size);
    span json = {start, nul ? (size_t)(nul - start) : size};
    span text = nul ? (span){nul + 1, size - json.size - 1} : (span){"", 0};
    if (json.size == 0)
        learn(text);
    else
        read_and_use(json, text);
    return 0;
}
