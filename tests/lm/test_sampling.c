/* The draw in C against its definition, and the kernels against that. */
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/size.h"
#include "lm/generate/sampler.h"
#include "support/support.h"

enum {
    DRAWS = 20000,
    VOCABULARY = 20011, /* ten for each tile */
    CHOICES = 20000,
    ROWS = 16,
    STEPS = 4
};

static void draws_follow_temperature_top_k_top_p_and_min_p(void **state) {
    (void)state;
    static const struct {
        weft_generate_options options;
        double shares[3];
    } cases[] = {{{.temperature = 0.5}, {1 / 21., 16 / 21., 4 / 21.}},
                 {{.top_k = 2}, {0, 2 / 3., 1 / 3.}},
                 {{.top_k = 5}, {1 / 7., 4 / 7., 2 / 7.}},
                 {{.top_p = 0.6}, {0, 2 / 3., 1 / 3.}},
                 {{.top_p = 1e-300}, {0, 1, 0}},
                 {{.min_p = 0.3}, {0, 2 / 3., 1 / 3.}},
                 {{.min_p = 1}, {0, 1, 0}},
                 {{.temperature = 1e300}, {1 / 3., 1 / 3., 1 / 3.}},
                 {{.temperature = 0.5, .top_k = 3, .min_p = 0.3}, {0, 1, 0}},
                 {{.top_k = 2, .top_p = 0.6}, {0, 1, 0}}};
    const float logits[] = {900, 900 + logf(4), 900 + logf(2)};
    for (size_t i = 0; i < WF_COUNT(cases); i++) {
        double shares[3] = {0};
        wf_draw_request request = {wf_sampling_of(&cases[i].options)};
        for (; request.sampling.drawn < DRAWS; request.sampling.drawn++) {
            wf_draw draw = wf_sample(&request, logits, 3, (float[3]){0});
            assert_true(fabsf(draw.log_probability - (logits[draw.id] - 900 - logf(7))) < 1e-3);
            shares[draw.id] += 1.0 / DRAWS;
        }
        for (int id = 0; id < 3; id++) {
            double share = cases[i].shares[id], deviation = sqrt(share * (1 - share) / DRAWS);
            assert_true(fabs(shares[id] - share) <= 4 * deviation + 1e-9);
        }
    }
}

static const weft_generate_options row_options[] = {
    {.top_k = 1},
    {.seed = 1},
    {.seed = 2, .top_k = 2},
    {.seed = 3, .top_k = 50, .temperature = 3},
    {.seed = 4, .top_k = 5000, .temperature = 50},
    {.seed = 5, .top_p = 0.5},
    {.seed = 6, .top_p = 0.3, .temperature = 20},
    {.seed = 7, .top_k = 40, .top_p = 0.2, .temperature = 9},
    {.seed = 8, .min_p = 0.5, .temperature = 2},
    {.seed = 9, .top_k = 30, .top_p = 0.9, .min_p = 0.6},
    {.seed = 10, .temperature = 1e-30},
    {.top_k = 1, .repetition_penalty = 1.5, .presence_penalty = 1},
    {.seed = 11, .top_k = 3, .frequency_penalty = 4},
    {.top_k = 1}, /* these two have a mask */
    {.seed = 12, .top_p = 0.9}};

static float logits[ROWS][VOCABULARY], counts[ROWS][CHOICES], gaps[CHOICES];
static uint32_t mask[CHOICES / WF_MASK_BITS];

static void make_rows(wf_sampler_row *rows, int count) {
    wf_random random = {1};
    for (size_t i = 0; i < WF_COUNT(mask); i++)
        mask[i] = i % 50 == 0 ? (uint32_t)wf_random_next(&random) : 0;
    for (int row = 0; row < count; row++) {
        for (int id = 0; id < VOCABULARY; id++)
            logits[row][id] = id < CHOICES ? (float)(3 * wf_random_normal(&random)) : 99;
        for (int id = 0; id < CHOICES; id += 2)
            counts[row][id] = WF_IN_PROMPT;
        rows[row] = (wf_sampler_row){{wf_sampling_of(&row_options[row]),
                                      wf_has_penalties(&row_options[row]) ? counts[row] : NULL,
                                      (uint64_t)row + 1, row >= count - 2 ? mask : NULL},
                                     .position = row};
    }
}

static void expect_host_draws(const wf_sampler *sampler, int row, wf_draw_request *request) {
    for (int step = 0; step < STEPS; step++, request->sampling.drawn++) {
        wf_draw expected = wf_sample(request, logits[row], CHOICES, gaps);
        const wf_draw *found = wf_sampler_draw(sampler, row, step);
        if (found->id != expected.id)
            fail_with("row %d, step %d: %d, not %d", row, step, found->id, expected.id);
        assert_true(fabsf(found->log_probability - expected.log_probability) < 1e-4);
        assert_true(!request->mask ||
                    mask[found->id / WF_MASK_BITS] >> found->id % WF_MASK_BITS & 1);
        counts[row][found->id]++;
    }
}

static void the_kernels_draw_what_the_host_does(void **state) {
    assert_int_equal(wf_sampler_most_burst(*state), WF_MOST_BURST);
    const int count = WF_COUNT(row_options);
    wf_sampler_row rows[ROWS];
    make_rows(rows, count);
    fixture self = begin_fixture(*state);
    weft_output(
        weft_neg(weft_neg(weft_input(self.graph, "given", WEFT_F32, WEFT_SHAPE(ROWS, VOCABULARY)))),
        "logits");
    assert_ok(weft_program_create(self.graph, NULL, &self.program));
    wf_sampler *sampler;
    assert_ok(wf_sampler_create(*state, (wf_sampler_size){ROWS, VOCABULARY, CHOICES}, &sampler));
    assert_ok(wf_sampler_connect(sampler, self.program, "logits"));
    for (int burst = 0; burst < 2; burst++) {
        assert_ok(weft_program_set(self.program, "given", logits, sizeof logits));
        assert_ok(wf_sampler_feed(sampler, rows, count));
        assert_ok(wf_sampler_run(sampler, self.program, rows, count, STEPS));
        for (int row = 0; row < count; row++)
            expect_host_draws(sampler, row, &rows[row].request);
    }
    logits[0][77] = logits[1][CHOICES - 1] = NAN;
    logits[5][3] = INFINITY;
    assert_ok(weft_program_set(self.program, "given", logits, sizeof logits));
    assert_ok(wf_sampler_feed(sampler, rows, count));
    assert_ok(wf_sampler_run(sampler, self.program, rows, count, 1));
    for (int row = 0; row < count; row++) {
        const wf_draw *draw = wf_sampler_draw(sampler, row, 0);
        assert_int_equal(wf_draw_is_finite(draw), row != 0 && row != 1 && row != 5);
        assert_int_in_range(draw->id, 0, CHOICES - 1);
    }
    end_fixture(&self);
    wf_sampler_destroy(sampler);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(draws_follow_temperature_top_k_top_p_and_min_p),
        cmocka_unit_test(the_kernels_draw_what_the_host_does),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
