/* weft_lm_generate, and the cache under it. tests/command holds models against Transformers. */
#include <math.h>
#include <string.h>

#include "graph/graph.h"
#include "support/support.h"
#include "weft/lm.h"

enum {
    TOKENS = 30
};

static void rows_are_written_in_place_and_those_outside_are_dropped(void **state) {
    fixture self = begin_fixture(*state);
    weft_tensor old = weft_state(self.graph, "rows", WEFT_F32, WEFT_SHAPE(3, 1),
                                 &(weft_init){WEFT_INIT_VALUES, .data = (float[]){1, 2, 3}});
    weft_tensor places = weft_constant(self.graph, WEFT_I32, WEFT_SHAPE(3), (int32_t[]){2, 1, 3});
    weft_output(wf_assign_rows(old, places, weft_mul_scalar(old, 10)), "new");
    weft_output(weft_neg(old), "old");
    run_fixture(&self);
    expect_floats(self.program, "new", (float[]){1, 20, 10}, 3, 0);
    expect_floats(self.program, "old", (float[]){-1, -2, -3}, 3, 0);
    end_fixture(&self);
}

typedef struct text {
    int32_t ids[TOKENS];
    int count, most;
    double log_probability;
} text;

static bool keep(const weft_lm_token *token, void *user) {
    text *made = user;
    made->ids[made->count++] = token->id;
    made->log_probability += token->log_probability;
    return made->count != made->most;
}

static text generate(weft_lm *lm, weft_generate_options options, int most) {
    text made = {.most = most};
    options.prompt_ids = (int32_t[]){3, 1, 4, 1, 5};
    options.prompt_id_count = 5;
    options.tokens = TOKENS;
    options.temperature = 0.1;
    options.on_token = keep;
    options.user = &made;
    assert_ok(weft_lm_generate(lm, NULL, &options));
    return made;
}

static void bursts_and_the_cache_change_no_token_and_leave_no_state(void **state) {
    weft_lm_config config = {40,
                             20,
                             1,
                             2,
                             24,
                             .activation = WEFT_LM_SQUARED_RELU,
                             .key_value_heads = 1,
                             .untied_head = true};
    weft_lm *lm;
    assert_ok(weft_lm_create(*state, &config, NULL, &lm));
    int variables = weft_model_variable_count(weft_lm_model(lm));
    assert_int_equal(generate(lm, (weft_generate_options){.burst = 8, .seed = 1}, 5).count, 5);
    text expected = generate(lm, (weft_generate_options){.no_cache = true}, 0);
    assert_int_equal(expected.count, TOKENS);
    for (int burst = 1; burst <= 32; burst *= 32) {
        text found = generate(lm, (weft_generate_options){.burst = burst}, 0);
        assert_memory_equal(found.ids, expected.ids, sizeof found.ids);
    }
    weft_generate_options penalized = {
        .burst = 1, .repetition_penalty = 2, .frequency_penalty = 0.1};
    text other = generate(lm, penalized, 0);
    assert_memory_not_equal(other.ids, expected.ids, sizeof other.ids);
    penalized.burst = 32;
    text again = generate(lm, penalized, 0);
    assert_memory_equal(again.ids, other.ids, sizeof other.ids);
    assert_int_equal(weft_model_variable_count(weft_lm_model(lm)), variables);
    weft_lm_destroy(lm);
}

/* The text passes the short length in the middle of a burst, and the context in a later one. */
static void longrope_reads_the_text_again_within_a_burst(void **state) {
    weft_lm_config config = {40,
                             20,
                             1,
                             2,
                             8,
                             .positions = WEFT_LM_ROPE,
                             .attention_scale = 3000,
                             .rope_scaling = WEFT_LM_SCALING_LONGROPE,
                             .rope_context = 9,
                             .rope_short_factors = {{1, 1}, 2},
                             .rope_long_factors = {{3, 0.01}, 2}};
    weft_lm *lm;
    assert_ok(weft_lm_create(*state, &config, NULL, &lm));
    text expected = generate(lm, (weft_generate_options){.no_cache = true}, 0);
    text found = generate(lm, (weft_generate_options){.burst = 32}, 0);
    assert_true(fabs(found.log_probability - expected.log_probability) < 1e-4);
    assert_memory_equal(found.ids, expected.ids, sizeof found.ids);
    weft_lm_destroy(lm);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_written_in_place_and_those_outside_are_dropped),
        cmocka_unit_test(bursts_and_the_cache_change_no_token_and_leave_no_state),
        cmocka_unit_test(longrope_reads_the_text_again_within_a_burst),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
