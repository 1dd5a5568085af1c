/* Ops on rows against double precision, on seeded rows at the ends of f32. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "extremes.h"

#define TOLERANCE 2e-5
#define EPSILON 1e-5
#define SMOOTHING 0.125

enum {
    LONGEST = 300,
    TOP = 3,
    ROUNDS = 4
};

/* ---- Rows ---- */

/* A share of a row's elements is `special`, and the rest are normal about `centre`. */
static const struct kind {
    double centre, deviation, share;
    float special;
} kinds[] = {
    {0, 3},
    {0, 3, 0.5, -FLT_MAX},
    {0, 3, 1, -FLT_MAX},
    {0, 3, 0.5, FLT_MAX},
    {0, 3, 1, FLT_MAX},
    {0, 3, 0.5, -INFINITY},
    {0, 3, 1, -INFINITY},
    {0, 3, 0.3, INFINITY},
    {0, 3, 1, INFINITY},
    {-FLT_MAX, 0, 0.5, -INFINITY},
    {-FLT_MAX, 0, 0.5, FLT_MAX},
    {-3.2e38, 1e36},
    {0, 5e37},
    {0, 1e20},
    {-1e9, 0},
    {12345.678, 0},
    {0, 1e-30},
};

enum {
    ROWS = WF_COUNT(kinds)
};

typedef struct row {
    float x[LONGEST];
    int length;
    int32_t target;
    double greatest, least, sum, sizes; /* the last adds up absolute values */
} row;

static row draw_row(wf_random *random, const struct kind *kind, int length) {
    row self = {.length = length, .greatest = -INFINITY, .least = INFINITY};
    self.target = (int32_t)wf_random_below(random, (uint64_t)length);
    for (int i = 0; i < length; i++) {
        double plain = kind->centre + kind->deviation * wf_random_normal(random);
        self.x[i] = wf_random_uniform(random) < kind->share ? kind->special : (float)plain;
        self.greatest = fmax(self.greatest, self.x[i]);
        self.least = fmin(self.least, self.x[i]);
        self.sum += self.x[i];
        self.sizes += fabsf(self.x[i]);
    }
    return self;
}

/* ---- References: element `i` of a row's result, and the error that it may have ---- */

typedef struct answer {
    double value, error;
} answer;

static answer relative(double value) {
    return (answer){value, TOLERANCE * (1 + fabs(value))};
}

static double log_total(const row *self) {
    double total = 0;
    for (int i = 0; i < self->length; i++)
        total += exp(self->x[i] - self->greatest);
    return log(total);
}

static answer log_softmax(const row *self, int i) {
    return relative(self->x[i] - self->greatest - log_total(self));
}

static answer softmax(const row *self, int i) {
    return relative(self->greatest == -INFINITY ? 0 : exp(log_softmax(self, i).value));
}

static answer log_sum_exp(const row *self, int i WF_MAYBE_UNUSED) {
    return relative(isinf(self->greatest) ? self->greatest : self->greatest + log_total(self));
}

static answer cross_entropy(const row *self, int i WF_MAYBE_UNUSED) {
    return relative(self->greatest == -INFINITY ? INFINITY
                                                : -log_softmax(self, self->target).value);
}

static answer cross_entropy_gradient(const row *self, int i) {
    return relative(softmax(self, i).value - (i == self->target));
}

static answer smoothed(const row *self, int i) {
    double uniform = 0;
    for (int j = 0; j < self->length; j++)
        uniform -= log_softmax(self, j).value / self->length;
    return relative((1 - SMOOTHING) * cross_entropy(self, i).value + SMOOTHING * uniform);
}

/* The mean is an f32, and its rounding counts for more the smaller the deviation is. */
static answer norm_about(const row *self, int i, double mean) {
    double squares = 0;
    for (int j = 0; j < self->length; j++)
        squares += (self->x[j] - mean) * (self->x[j] - mean);
    double deviation = sqrt(squares / self->length + EPSILON);
    answer result = relative((self->x[i] - mean) / deviation);
    result.error += self->least == self->greatest ? 0 : 8 * FLT_EPSILON * fabs(mean) / deviation;
    return result;
}

static answer layer_norm(const row *self, int i) {
    return norm_about(self, i, self->sum / self->length);
}

static answer rms_norm(const row *self, int i) {
    return norm_about(self, i, 0);
}

static answer sum(const row *self, int i WF_MAYBE_UNUSED) {
    return (answer){self->sum, TOLERANCE * self->sizes};
}

static answer mean(const row *self, int i WF_MAYBE_UNUSED) {
    return (answer){self->sum / self->length, TOLERANCE * self->sizes / self->length};
}

static answer running_sum(const row *self, int i) {
    answer total = {0};
    for (int j = 0; j <= i; j++)
        total = (answer){total.value + self->x[j], total.error + TOLERANCE * fabsf(self->x[j])};
    return total;
}

static answer greatest(const row *self, int i WF_MAYBE_UNUSED) {
    return (answer){self->greatest};
}

static answer least(const row *self, int i WF_MAYBE_UNUSED) {
    return (answer){self->least};
}

/* The place of the element that has `i` before it, with the greatest first and ties in order. */
static answer top_place(const row *self, int i) {
    for (int place = 0;; place++) {
        int before = 0;
        for (int j = 0; j < self->length; j++)
            before += self->x[j] > self->x[place] || (self->x[j] == self->x[place] && j < place);
        if (before == i)
            return (answer){place};
    }
}

static answer top_value(const row *self, int i) {
    return (answer){self->x[(int)top_place(self, i).value]};
}

static answer least_place(const row *self, int i) {
    while (self->x[i] != self->least)
        i++;
    return (answer){i};
}

/* ---- The ops ---- */

/* Where f32 itself overflows on the way, in PyTorch too, the result is infinite or NaN. It must
 * never be a wrong finite number. */
static bool sum_overflows(const row *self) {
    return self->sizes > FLT_MAX;
}

static bool range_overflows(const row *self) {
    return !(self->greatest - self->least <= FLT_MAX);
}

static const struct check {
    const char *output;
    answer (*reference)(const row *self, int i);
    bool (*may_overflow)(const row *self);
} checks[] = {
    {"softmax", softmax},
    {"log_softmax", log_softmax, range_overflows},
    {"log_sum_exp", log_sum_exp},
    {"cross_entropy", cross_entropy},
    {"cross_entropy_gradient", cross_entropy_gradient},
    {"smoothed", smoothed, range_overflows},
    {"layer_norm", layer_norm},
    {"rms_norm", rms_norm},
    {"sum", sum, sum_overflows},
    {"sum_of_columns", sum, sum_overflows},
    {"mean", mean, sum_overflows},
    {"running_sum", running_sum, sum_overflows},
    {"max", greatest},
    {"min", least},
    {"max_of_columns", greatest},
    {"argmax", top_place},
    {"argmin", least_place},
    {"top_places", top_place},
    {"top_values", top_value},
};

/* In the order of the checks. */
static void trace(weft_graph *graph, int length, weft_tensor *results) {
    weft_tensor x = weft_input(graph, "x", WEFT_F32, WEFT_SHAPE(ROWS, length));
    weft_tensor columns = weft_transpose(x, 0, 1);
    weft_tensor targets = weft_input(graph, "targets", WEFT_I32, WEFT_SHAPE(ROWS));
    weft_cross_entropy_options each = {.reduction = WEFT_REDUCE_NONE};
    weft_tensor losses = weft_cross_entropy(x, targets, &each);
    each.label_smoothing = SMOOTHING;
    weft_tensor gradient;
    assert_ok(weft_gradients(weft_sum(losses, WEFT_ALL_AXES, false), &x, 1, &gradient));
    weft_tensor places;
    weft_tensor top = weft_top_k(x, 1, TOP, &places);
    const weft_tensor all[WF_COUNT(checks)] = {
        weft_softmax(x, 1),
        weft_log_softmax(x, 1),
        weft_log_sum_exp(x, WEFT_AXES(1), false),
        losses,
        gradient,
        weft_cross_entropy(x, targets, &each),
        weft_standardize(x, EPSILON),
        weft_rms_norm(x, "norm", &(weft_norm_options){.epsilon = EPSILON}),
        weft_sum(x, WEFT_AXES(1), false),
        weft_sum(columns, WEFT_AXES(0), false),
        weft_mean(x, WEFT_AXES(1), false),
        weft_cumulative_sum(x, 1, NULL),
        weft_max(x, WEFT_AXES(1), false),
        weft_min(x, WEFT_AXES(1), false),
        weft_max(columns, WEFT_AXES(0), false),
        weft_argmax(x, 1, false),
        weft_argmin(x, 1, false),
        places,
        top,
    };
    for (size_t i = 0; i < WF_COUNT(checks); i++)
        results[i] = weft_output(weft_cast(all[i], WEFT_F32), checks[i].output);
}

static int count_mistakes(const struct check *check, const row *self, const float *found,
                          int count) {
    for (int i = 0; i < count; i++) {
        answer expected = check->reference(self, i);
        if (is_near(found[i], expected.value, expected.error) ||
            (!isfinite(found[i]) && check->may_overflow && check->may_overflow(self)))
            continue;
        print_message("%s[%d] of %d values from %.9g to %.9g is %.9g, not %.9g\n", check->output, i,
                      self->length, self->least, self->greatest, found[i], expected.value);
        return 1;
    }
    return 0;
}

static void check_rows(weft_device *device, way how, int length) {
    static row rows[ROWS];
    static float values[ROWS * LONGEST];
    fixture test = begin_fixture(device);
    weft_tensor results[WF_COUNT(checks)];
    trace(test.graph, length, results);
    compile_as(&test, device, how, NULL);
    int mistakes = 0;
    for (int round = 0; round < ROUNDS && mistakes == 0; round++) {
        wf_random random = wf_random_stream((uint64_t)length, (uint64_t)round);
        int32_t targets[ROWS];
        for (int r = 0; r < ROWS; r++) {
            rows[r] = draw_row(&random, &kinds[r], length);
            targets[r] = rows[r].target;
            for (int i = 0; i < length; i++)
                values[r * length + i] = rows[r].x[i];
        }
        assert_ok(weft_program_set(test.program, "x", values, sizeof(float) * ROWS * length));
        assert_ok(weft_program_set(test.program, "targets", targets, sizeof targets));
        run_fixture(&test);
        for (size_t i = 0; i < WF_COUNT(checks); i++) {
            int64_t count = weft_shape_count(weft_shape_of(results[i]));
            assert_ok(
                weft_program_read(test.program, checks[i].output, values, sizeof(float) * count));
            for (int r = 0; r < ROWS; r++)
                mistakes += count_mistakes(&checks[i], &rows[r], &values[r * count / ROWS],
                                           (int)(count / ROWS));
        }
    }
    end_fixture(&test);
    assert_int_equal(mistakes, 0);
}

static void rows_of_one_thread(void **state) {
    check_rows(*state, as_class(*state, WF_CLASS_CPU), 4);
    check_rows(*state, as_class(*state, WF_CLASS_CPU), 75);
}

static void rows_that_threads_share(void **state) {
    check_rows(*state, as_class(*state, WF_CLASS_DISCRETE), LONGEST);
}

/* In decoding the norm is worked out inside the product, here with the identity. */
static void a_norm_inside_a_matrix_vector_product(void **state) {
    const int length = 64;
    fixture test = begin_fixture(*state);
    weft_tensor x = weft_input(test.graph, "x", WEFT_F32, WEFT_SHAPE(1, length));
    weft_tensor identity = weft_one_hot(weft_arange(test.graph, length), length);
    weft_tensor normed = weft_layer_norm(x, "norm", &(weft_norm_options){.epsilon = EPSILON});
    weft_output(weft_matmul(normed, identity), "y");
    compile_as(&test, *state, as_class(*state, WF_CLASS_DISCRETE), NULL);
    wf_random random = {1};
    for (int r = 0; r < ROWS; r++) {
        row self = draw_row(&random, &kinds[r], length);
        float found[LONGEST];
        assert_ok(weft_program_set(test.program, "x", self.x, sizeof(float) * length));
        run_fixture(&test);
        assert_ok(weft_program_read(test.program, "y", found, sizeof(float) * length));
        assert_int_equal(count_mistakes(&(struct check){"y", layer_norm}, &self, found, length), 0);
    }
    end_fixture(&test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_of_one_thread),
        cmocka_unit_test(rows_that_threads_share),
        cmocka_unit_test(a_norm_inside_a_matrix_vector_product),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
