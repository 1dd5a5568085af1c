/* The parts of a language model that need no device. tests/command trains and generates. */
#include <cmocka.h>
#include <string.h>

#include "base/size.h"
#include "base/utf8.h"
#include "collect.h"
#include "io/checkpoints/chart.h"
#include "lm/train/batches.h"
#include "weft/io.h"

static void utf8_takes_every_character_and_nothing_else(void **state) {
    (void)state;
    for (uint32_t code_point = 0; code_point < WF_CODE_POINTS; code_point++) {
        char bytes[WF_UTF8_MOST_BYTES];
        size_t size = wf_utf8_encode(code_point, bytes);
        bool surrogate = code_point >= 0xd800 && code_point <= 0xdfff;
        uint32_t decoded = code_point;
        assert_int_equal(wf_utf8_decode(bytes, size, &decoded), surrogate ? 0 : size);
        assert_int_equal(decoded, code_point);
    }
    const char *bad[] = {"\x80",     "\xc0\xaf",         "\xe0\x80\xaf",
                         "\xe2\x82", "\xf4\x90\x80\x80", "\xff"};
    for (size_t i = 0; i < WF_COUNT(bad); i++)
        assert_int_equal(wf_utf8_decode(bad[i], strlen(bad[i]), &(uint32_t){0}), 0);
}

static void a_saved_tokenizer_gives_the_same_ids_and_text(void **state) {
    (void)state;
    const char *text = "b\"\xf0\x9f\xa7\xb5\n\\\xc3\xa9\x01"
                       "b";
    const int32_t expected[] = {4, 2, 6, 1, 3, 5, 0, 4};
    weft_tokenizer *trained, *loaded;
    wf_text json = {0}, spelled = {0};
    weft_tokens tokens = {0};
    assert_int_equal(weft_tokenizer_train(text, strlen(text), NULL, &trained), WEFT_OK);
    assert_int_equal(weft_tokenizer_write(trained, collect_in(&json)), WEFT_OK);
    assert_int_equal(weft_tokenizer_read(weft_native_host(), json.data, json.length, &loaded),
                     WEFT_OK);
    assert_int_equal(weft_tokenizer_encode(loaded, text, strlen(text), &tokens), WEFT_OK);
    assert_int_equal(weft_tokenizer_encode(loaded, "bz", 2, &tokens), WEFT_ERROR_ARGUMENT);
    assert_int_equal(tokens.count, WF_COUNT(expected));
    assert_memory_equal(tokens.ids, expected, sizeof expected);
    for (size_t i = 0, size; i < tokens.count; i++) {
        const char *piece = weft_tokenizer_spell(loaded, tokens.ids[i], &size);
        wf_text_append(&spelled, piece, size);
    }
    assert_string_equal(spelled.data, text);
    weft_tokens_free(&tokens);
    weft_tokenizer_destroy(trained);
    weft_tokenizer_destroy(loaded);
    wf_text_free(&json);
    wf_text_free(&spelled);
}

static void batches_reach_every_training_token_and_no_held_out_one(void **state) {
    (void)state;
    int32_t tokens[40];
    for (int32_t i = 0; i < 40; i++)
        tokens[i] = i;
    wf_batches batches = {.data = {tokens, 40}, .length = 4};
    assert_int_equal(wf_batches_split(&batches, 40, 0.25, NULL), WEFT_OK);
    assert_int_equal(wf_batches_allocate(&batches, 500), WEFT_OK);
    wf_batches_draw(&batches, 0, 500);
    uint64_t seen = 0;
    for (size_t i = 0; i < batches.rows * batches.length; i++) {
        assert_int_equal(batches.targets[i], batches.inputs[i] + 1);
        seen |= UINT64_C(3) << batches.inputs[i];
    }
    assert_int_equal(seen, (UINT64_C(1) << 30) - 1);
    wf_batches_free(&batches);
}

static void a_long_runs_chart_keeps_each_loss_at_its_step(void **state) {
    (void)state;
    const int doublings = 3, span = 1 << doublings;
    static wf_losses losses;
    for (int step = 0; step < WF_LOSS_BINS * span; step++)
        wf_losses_add(&losses, step < span ? WF_VALIDATION_CURVE : WF_TRAINING_CURVE, step, -step);
    assert_int_equal(losses.doublings, doublings);
    for (int i = 0; i < WF_LOSS_BINS; i++) {
        const wf_loss_bin *bin = &losses.bins[i == 0 ? WF_VALIDATION_CURVE : WF_TRAINING_CURVE][i];
        assert_true(bin->count == span && bin->losses == -bin->steps);
        assert_true(bin->steps / span == i * span + (span - 1) / 2.0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(utf8_takes_every_character_and_nothing_else),
        cmocka_unit_test(a_saved_tokenizer_gives_the_same_ids_and_text),
        cmocka_unit_test(batches_reach_every_training_token_and_no_held_out_one),
        cmocka_unit_test(a_long_runs_chart_keeps_each_loss_at_its_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
