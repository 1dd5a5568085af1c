/* An input is a chat template, then a NUL and the JSON of its variables. */
#include <string.h>

#include "fuzz.h"
#include "io/os/file.h"
#include "lm/train/excerpts.h"
#include "weft/io.h"

enum {
    MOST_PROMPT_TOKENS = 40,
    EXCERPT_LENGTH = 8
};

static weft_tokenizer *make_tokenizer(void) {
    static const char config[] = "{\"eos_token\": \"</s>\"}";
    weft_tokenizer_options options = {WEFT_TOKENIZER_BPE, .host = weft_native_host()};
    weft_tokenizer_learner *learner;
    weft_tokenizer *tokenizer;
    REQUIRE(weft_tokenizer_learner_create(&options, &learner) == WEFT_OK);
    REQUIRE(weft_tokenizer_learner_add(learner, "a", 1) == WEFT_OK);
    REQUIRE(weft_tokenizer_learner_reserve(learner, "</s>") == WEFT_OK);
    REQUIRE(weft_tokenizer_learner_finish(learner, &tokenizer) == WEFT_OK);
    REQUIRE(weft_tokenizer_configure(tokenizer, options.host, config, strlen(config)) == WEFT_OK);
    weft_tokenizer_learner_destroy(learner);
    return tokenizer;
}

static void encode(const weft_tokenizer *tokenizer, const weft_chat *chat) {
    const weft_host *host = weft_native_host();
    weft_tokens tokens = {0}, bounds = {0};
    size_t dropped;
    if (weft_chat_encode_prompt(tokenizer, host, chat, MOST_PROMPT_TOKENS, &tokens, &dropped) !=
        WEFT_OK)
        REQUIRE(tokens.count == 0);
    if (weft_chat_encode_example(tokenizer, host, chat, &tokens, &bounds) == WEFT_OK &&
        bounds.count > 0) {
        const weft_lm_data data = {tokens.ids, tokens.count, bounds.ids, bounds.count};
        wf_excerpts excerpts = {0};
        REQUIRE(wf_excerpts_cut(tokenizer, &data, EXCERPT_LENGTH, &excerpts) == WEFT_OK);
        wf_arena_free(&excerpts.arena);
    }
    weft_tokens_free(&tokens);
    weft_tokens_free(&bounds);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const weft_host *host = weft_native_host();
    wf_text input = {0}, text = {0};
    wf_text_append(&input, bytes, size);
    size_t length = strlen(input.data);
    const weft_chat_message last[] = {{WEFT_CHAT_USER, "é</s>", strlen("é</s>")},
                                      {WEFT_CHAT_ASSISTANT, "a b", strlen("a b")}};
    const weft_chat chat = {last, 2, length < size ? input.data + length + 1 : NULL, .time = 1};
    weft_tokenizer *tokenizer = make_tokenizer();
    weft_status status = weft_tokenizer_set_chat_template(tokenizer, host, input.data, length);
    if (status == WEFT_OK)
        status = weft_chat_render(tokenizer, host, &chat, true, wf_text_writer(&text));
    REQUIRE(status != WEFT_ERROR_MEMORY);
    REQUIRE(wf_check_utf8(wf_text_string(&text), text.length) == WEFT_OK);
    if (status == WEFT_OK)
        encode(tokenizer, &chat);
    weft_tokenizer_destroy(tokenizer);
    wf_text_free(&text);
    wf_text_free(&input);
    return 0;
}
