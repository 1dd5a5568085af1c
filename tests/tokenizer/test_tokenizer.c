/* What of a tokenizer only C reaches. tests/command compares the ids with Hugging Face's. */
#include <cmocka.h>
#include <string.h>

#include "base/random.h"
#include "base/size.h"
#include "base/text.h"
#include "base/utf8.h"
#include "weft/io.h"

#define REPLACED "\xef\xbf\xbd"

/* A learned BPE has each byte as its own id, then its one merge, then these. */
enum {
    MERGED = 256,
    SYSTEM,
    USER,
    ASSISTANT,
    END,
    WORD
};

static int learn(void **state) {
    static const char *const specials[] = {"<|system|>", "<|user|>", "<|assistant|>", "<|end|>",
                                           "abc"};
    weft_tokenizer_options options = {WEFT_TOKENIZER_BPE, .host = weft_native_host()};
    weft_tokenizer_learner *learner;
    assert_int_equal(weft_tokenizer_learner_create(&options, &learner), WEFT_OK);
    for (size_t i = 0; i < WF_COUNT(specials); i++) {
        assert_int_equal(weft_tokenizer_learner_reserve(learner, specials[i]), WEFT_OK);
        assert_int_equal(weft_tokenizer_learner_add(learner, "abc", 3), WEFT_OK);
    }
    assert_int_equal(weft_tokenizer_learner_reserve(learner, "a"), WEFT_ERROR_ARGUMENT);
    assert_int_equal(weft_tokenizer_learner_add(learner, "\xff", 1), WEFT_ERROR_FORMAT);
    assert_int_equal(weft_tokenizer_learner_finish(learner, (weft_tokenizer **)state), WEFT_OK);
    weft_tokenizer_learner_destroy(learner);
    return 0;
}

static int forget(void **state) {
    weft_tokenizer_destroy(*state);
    return 0;
}

static void expect(weft_tokens *tokens, const int32_t *ids, size_t count) {
    assert_int_equal(tokens->count, count);
    assert_memory_equal(tokens->ids, ids, count * sizeof *ids);
    weft_tokens_free(tokens);
}

#define EXPECT(tokens, ...)                                                                        \
    expect(tokens, (int32_t[]){__VA_ARGS__}, WF_COUNT(((int32_t[]){__VA_ARGS__})))

static void only_markup_gives_special_tokens(void **state) {
    const char *text = "abc<|end|>";
    weft_tokens tokens = {0};
    assert_int_equal(weft_tokenizer_encode(*state, text, strlen(text), &tokens), WEFT_OK);
    EXPECT(&tokens, MERGED, 'c', '<', '|', 'e', 'n', 'd', '|', '>');
    assert_int_equal(weft_tokenizer_encode_markup(*state, text, strlen(text), &tokens), WEFT_OK);
    EXPECT(&tokens, WORD, END);
    assert_int_equal(weft_tokenizer_special(*state, "<|end|>"), END);
    assert_int_equal(weft_tokenizer_special(*state, "ab"), WEFT_NO_TOKEN);
    assert_true(weft_tokenizer_is_special(*state, END));
    assert_false(weft_tokenizer_is_special(*state, MERGED));
}

static void a_message_cannot_close_itself(void **state) {
    weft_tokens tokens = {0};
    weft_chat_message good = {WEFT_CHAT_USER, "<|end|>", 7}, bad = {WEFT_CHAT_SYSTEM, "\xff", 1};
    int32_t end;
    assert_int_equal(weft_tokenizer_encode_message(*state, &good, &tokens), WEFT_OK);
    assert_int_equal(weft_tokenizer_encode_message(*state, &bad, &tokens), WEFT_ERROR_FORMAT);
    assert_int_equal(weft_tokenizer_open_reply(*state, &tokens, &end), WEFT_OK);
    EXPECT(&tokens, USER, '<', '|', 'e', 'n', 'd', '|', '>', END, ASSISTANT);
    assert_int_equal(end, END);
}

/* Streams bytes as tokens, and checks that each piece is whole characters. */
static void stream(const weft_tokenizer *tokenizer, const char *bytes, size_t count, wf_text *out) {
    weft_detokenizer *detokenizer;
    assert_int_equal(weft_detokenizer_create(tokenizer, &detokenizer), WEFT_OK);
    for (size_t i = 0, size; i <= count; i++) {
        int32_t id = i < count ? (unsigned char)bytes[i] : WEFT_NO_TOKEN;
        const char *piece = weft_detokenizer_next(detokenizer, id, &size);
        for (size_t at = 0, length; at < size; at += length) {
            length = wf_utf8_decode(piece + at, size - at, &(uint32_t){0});
            assert_true(length > 0);
        }
        wf_text_append(out, piece, size);
    }
    weft_detokenizer_destroy(detokenizer);
}

static void streamed_text_is_whole_characters(void **state) {
    static const char *const cases[][2] = {
        {"é布🧵\xe0\xa4\xa8\xed\x9f\xbf", "é布🧵\xe0\xa4\xa8\xed\x9f\xbf"},
        {"\xf0\x9f\xa7!", REPLACED "!"},
        {"\xe5\xb8é", REPLACED "é"},
        {"\x80\xff", REPLACED REPLACED},
        {"\xed\xa0\x80", REPLACED REPLACED REPLACED},
        {"x\xf0\x9f", "x" REPLACED}};
    for (size_t i = 0; i < WF_COUNT(cases); i++) {
        wf_text out = {0};
        stream(*state, cases[i][0], strlen(cases[i][0]), &out);
        assert_string_equal(out.data, cases[i][1]);
        wf_text_free(&out);
    }
    char noise[20000];
    wf_random random = {0};
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)wf_random_below(&random, 256);
    wf_text out = {0};
    stream(*state, noise, sizeof noise, &out);
    assert_true(out.length >= sizeof noise);
    wf_text_free(&out);
}

static void bpe_needs_a_host_and_room_for_the_bytes(void **state) {
    (void)state;
    const weft_tokenizer_options bad[] = {{WEFT_TOKENIZER_BPE},
                                          {WEFT_TOKENIZER_BPE, 255, weft_native_host()}};
    for (size_t i = 0; i < WF_COUNT(bad); i++) {
        weft_tokenizer *tokenizer;
        assert_int_equal(weft_tokenizer_train("a", 1, &bad[i], &tokenizer), WEFT_ERROR_ARGUMENT);
        assert_null(tokenizer);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_markup_gives_special_tokens),
        cmocka_unit_test(a_message_cannot_close_itself),
        cmocka_unit_test(streamed_text_is_whole_characters),
        cmocka_unit_test(bpe_needs_a_host_and_room_for_the_bytes),
    };
    return cmocka_run_group_tests(tests, learn, forget);
}
