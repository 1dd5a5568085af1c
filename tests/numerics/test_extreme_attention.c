/* Each kernel of attention against double precision: seeded masks that hide keys and whole rows,
 * and scores at the ends of the range that the kernel's operands can reach. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "extremes.h"

enum {
    MOST_QUERIES = 40,
    KEYS = 72,
    WIDTH = 16,
    ROUNDS = 2
};

typedef struct setting {
    way how;
    const char *sign; /* in the WGSL of the kernel that is meant */
    int queries;
    bool causal;
    double tolerance;
    bool is_additive;
    bool has_small_scores; /* only the first scene */
} setting;

/* The first column of every key is 1, so that of a query moves all its scores. The second is
 * `outlier` in every eighth key, and 1 in the queries. All else is in eighths, which keeps scores
 * exact, in f16 too. */
typedef struct scene {
    float offset, outlier;
} scene;

static const scene scenes[] = {
    {0, 0},     {100, 0},   {-100, 0}, {0, 64},  {0, -60000},  {60000},       {-60000},
    {0, 60000}, {-FLT_MAX}, {FLT_MAX}, {-2e38f}, {0, FLT_MAX}, {0, -FLT_MAX}, {0, -INFINITY},
};

enum {
    QUERY,
    KEY,
    VALUE,
    UPSTREAM,
    OPERANDS
};

static const char *const inputs[OPERANDS] = {"query", "key", "value", "upstream"};
static const char *const outputs[OPERANDS] = {"to query", "to key", "to value", "result"};

typedef struct problem {
    float x[OPERANDS][KEYS][WIDTH];
    uint8_t mask[MOST_QUERIES][KEYS];
    float bias[MOST_QUERIES][KEYS];         /* the same as an additive mask */
    double expected[OPERANDS][KEYS][WIDTH]; /* as `outputs` */
} problem;

static int rows_of(const setting *given, int operand) {
    return operand == KEY || operand == VALUE ? KEYS : given->queries;
}

/* In turn a query sees all keys, none, half, only the last few, and one. An additive mask hides the
 * others in each of the ways that models use, unless the scene's scores are as large as those. */
static void draw_mask(wf_random *random, scene of, problem *self) {
    const float hidden[] = {-INFINITY, -FLT_MAX, -10000};
    const bool is_tame = fabsf(of.offset + of.outlier) <= 100;
    for (int q = 0; q < MOST_QUERIES; q++) {
        int one = (int)wf_random_below(random, KEYS);
        for (int k = 0; k < KEYS; k++) {
            const bool sees[] = {true, false, wf_random_below(random, 2), k > KEYS - 6, k == one};
            self->mask[q][k] = sees[q % WF_COUNT(sees)];
            self->bias[q][k] = self->mask[q][k] ? (float)wf_random_below(random, 17) / 8
                                                : hidden[is_tame ? q % WF_COUNT(hidden) : 0];
        }
    }
}

static void draw_problem(wf_random *random, scene of, problem *self) {
    memset(self, 0, sizeof *self);
    for (int i = 0; i < OPERANDS; i++)
        for (int row = 0; row < KEYS; row++)
            for (int column = 0; column < WIDTH; column++)
                self->x[i][row][column] = ((float)wf_random_below(random, 17) - 8) / 8;
    for (int row = 0; row < KEYS; row++) {
        self->x[QUERY][row][0] = of.offset;
        self->x[KEY][row][0] = self->x[QUERY][row][1] = 1;
        self->x[KEY][row][1] = row % 8 == 5 ? of.outlier : 0;
    }
    draw_mask(random, of, self);
}

static double dot(const float *a, const float *b) {
    double sum = 0;
    for (int i = 0; i < WIDTH; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

static void find_weights(const setting *given, const problem *self, int q, double *weights) {
    double peak = -DBL_MAX;
    double total = 0;
    for (int k = 0; k < KEYS; k++) {
        bool sees = (given->is_additive || self->mask[q][k]) &&
                    (!given->causal || k + given->queries <= q + KEYS);
        double bias = given->is_additive ? self->bias[q][k] : 0;
        weights[k] = sees ? dot(self->x[QUERY][q], self->x[KEY][k]) + bias : -INFINITY;
        peak = fmax(peak, weights[k]);
    }
    for (int k = 0; k < KEYS; k++)
        total += weights[k] = exp(weights[k] - peak);
    for (int k = 0; k < KEYS && total > 0; k++)
        weights[k] /= total;
}

static void solve(const setting *given, problem *self) {
    for (int q = 0; q < given->queries; q++) {
        const float *upstream = self->x[UPSTREAM][q];
        double weights[KEYS];
        find_weights(given, self, q, weights);
        double mean = 0;
        for (int k = 0; k < KEYS; k++)
            mean += weights[k] * dot(upstream, self->x[VALUE][k]);
        for (int k = 0; k < KEYS; k++) {
            double slope = weights[k] * (dot(upstream, self->x[VALUE][k]) - mean);
            for (int c = 0; c < WIDTH; c++) {
                self->expected[UPSTREAM][q][c] += weights[k] * self->x[VALUE][k][c];
                self->expected[VALUE][k][c] += weights[k] * upstream[c];
                self->expected[QUERY][q][c] += slope * self->x[KEY][k][c];
                self->expected[KEY][k][c] += slope * self->x[QUERY][q][c];
            }
        }
    }
}

static void trace(weft_graph *graph, const setting *given) {
    weft_tensor x[OPERANDS];
    for (int i = 0; i < OPERANDS; i++)
        x[i] = weft_input(graph, inputs[i], WEFT_F32, WEFT_SHAPE(rows_of(given, i), WIDTH));
    weft_attention_options options = {.causal = given->causal, .scale = 1};
    options.mask = weft_input(graph, "mask", given->is_additive ? WEFT_F32 : WEFT_BOOL,
                              WEFT_SHAPE(given->queries, KEYS));
    weft_tensor results[OPERANDS];
    results[UPSTREAM] = weft_attention(x[QUERY], x[KEY], x[VALUE], &options);
    weft_tensor loss = weft_sum(weft_mul(results[UPSTREAM], x[UPSTREAM]), WEFT_ALL_AXES, false);
    assert_ok(weft_gradients(loss, x, UPSTREAM, results));
    for (int i = 0; i < OPERANDS; i++)
        weft_output(results[i], outputs[i]);
}

static int count_mistakes(const fixture *test, const setting *given, scene of, const problem *self,
                          int output) {
    float found[KEYS][WIDTH];
    int rows = rows_of(given, output);
    assert_ok(weft_program_read(test->program, outputs[output], found, rows * sizeof found[0]));
    for (int row = 0; row < rows; row++)
        for (int c = 0; c < WIDTH; c++) {
            /* A gradient's errors are multiplied by the column of the other operand. */
            float factor = output == KEY && c == 0     ? of.offset
                           : output == QUERY && c == 1 ? of.outlier
                                                       : 0;
            double expected = self->expected[output][row][c];
            double error = given->tolerance * (1 + fabsf(factor) + fabs(expected));
            if (is_near(found[row][c], expected, error))
                continue;
            print_message("offset %g, outlier %g: %s[%d][%d] is %.9g, not %.9g\n", of.offset,
                          of.outlier, outputs[output], row, c, found[row][c], expected);
            return 1;
        }
    return 0;
}

static void check_kind(weft_device *device, setting given) {
    static problem self;
    const float greatest_half = 65504;
    fixture test = begin_fixture(device);
    trace(test.graph, &given);
    compile_as(&test, device, given.how, given.sign);
    wf_random random = {(uint64_t)given.queries};
    int mistakes = 0;
    for (size_t i = 0; i < ROUNDS * (given.has_small_scores ? 1 : WF_COUNT(scenes)); i++) {
        scene of = scenes[i / ROUNDS];
        if (given.how.options.precision == WEFT_PRECISION_MIXED &&
            fabsf(of.offset + of.outlier) > greatest_half)
            continue;
        draw_problem(&random, of, &self);
        solve(&given, &self);
        for (int j = 0; j < OPERANDS; j++)
            assert_ok(weft_program_set(test.program, inputs[j], self.x[j],
                                       rows_of(&given, j) * sizeof self.x[j][0]));
        const void *mask = given.is_additive ? (const void *)self.bias : self.mask;
        size_t row_bytes = given.is_additive ? sizeof self.bias[0] : sizeof self.mask[0];
        assert_ok(weft_program_set(test.program, "mask", mask, given.queries * row_bytes));
        run_fixture(&test);
        for (int j = 0; j < OPERANDS; j++)
            mistakes += count_mistakes(&test, &given, of, &self, j);
    }
    end_fixture(&test);
    assert_int_equal(mistakes, 0);
}

static void check(weft_device *device, setting given) {
    check_kind(device, given);
    given.is_additive = true;
    check_kind(device, given);
}

#define F32_TOLERANCE 2e-5
#define F16_TOLERANCE 1e-2

static way mixed(way how) {
    how.options.precision = WEFT_PRECISION_MIXED;
    return how;
}

static void as_products(void **state) {
    way how = as_class(*state, WF_CLASS_CPU);
    check(*state, (setting){how, "exponentials", MOST_QUERIES, true, F32_TOLERANCE});
}

static void in_lanes(void **state) {
    way how = as_class(*state, WF_CLASS_DISCRETE);
    check(*state, (setting){how, "add_dot", MOST_QUERIES, true, F32_TOLERANCE});
}

static void of_a_few_queries(void **state) {
    way how = as_class(*state, WF_CLASS_DISCRETE);
    check(*state, (setting){how, "softmaxes", 10, false, F32_TOLERANCE});
}

static void in_mixed_precision(void **state) {
    way how = mixed(as_class(*state, WF_CLASS_DISCRETE));
    check(*state, (setting){how, NULL, MOST_QUERIES, true, F16_TOLERANCE});
    /* Products round their scores to f16, but must add a mask to them in f32. */
    how = mixed(as_class(*state, WF_CLASS_CPU));
    how.target.matrix.k = 0;
    check_kind(*state, (setting){how, "exponentials", MOST_QUERIES, true, F16_TOLERANCE,
                                 .is_additive = true, .has_small_scores = true});
}

static void on_tensor_cores(void **state) {
    weft_device *device = *state;
    use_tensor_cores(device);
    for (int causal = 0; causal < 2; causal++)
        check(device, (setting){mixed((way){device->target}), "subgroupMatrix", MOST_QUERIES,
                                causal, F16_TOLERANCE});
    way opaque = mixed((way){device->target});
    opaque.target.features &= ~WEFT_FEATURE_MATRIX_ELEMENTS;
    check(device, (setting){opaque, "staged_term", MOST_QUERIES, true, F16_TOLERANCE});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(as_products),      cmocka_unit_test(in_lanes),
        cmocka_unit_test(of_a_few_queries), cmocka_unit_test(in_mixed_precision),
        cmocka_unit_test(on_tensor_cores),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
