/* Each graph is rewritten as expected, and then gives what it does op by op, also in pieces. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/size.h"
#include "compile/passes.h"
#include "support/support.h"

#define TOLERANCE 1e-5
#define EPSILON 1e-3
#define TANH_SLOPE 0.7978845608
#define TANH_CUBIC 0.044715

typedef struct rewrite_case {
    const char *name;
    weft_tensor (*trace)(weft_tensor x, int way);
    int way;
    /* An op that wf_recognize leaves in the graph, and one that it does not; or WF_FAILED. */
    wf_op present, absent;
    int steps;          /* of the plan, unless 0 */
    const char *kernel; /* the end of the name of its last step, unless NULL */
} rewrite_case;

static weft_device *device;

static float *random_floats(const char *name, weft_shape shape, double low, double high) {
    int64_t count = weft_shape_count(shape);
    float *values = calloc((size_t)count, sizeof *values);
    assert_non_null(values);
    wf_random random = {wf_hash(WF_HASH_START, name, strlen(name))};
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(low + (high - low) * wf_random_uniform(&random));
    return values;
}

static weft_tensor weights(weft_tensor beside, const char *name, weft_shape shape, double low) {
    float *values = random_floats(name, shape, low, 1);
    weft_tensor result = weft_frozen(weft_graph_of(beside), name, WEFT_F32, shape, values);
    free(values);
    return result;
}

static weft_tensor over(weft_tensor x, double divisor) {
    return weft_div(x, weft_scalar(weft_graph_of(x), divisor));
}

/* ---- Patterns ---- */

enum {
    USUAL,
    REARRANGED,
    THIRD,
    FOURTH,
    MASK_AFTER,
    MASK_BEFORE,
    NEARLY, /* with a small difference that makes it another function */
    SHARED  /* with its inside used again */
};

static weft_tensor gelu(weft_tensor x, int way) {
    weft_tensor curve = weft_erf(over(x, way == NEARLY ? 1.41 : sqrt(2)));
    weft_tensor gate = weft_add_scalar(curve, 1);
    if (way == REARRANGED)
        return weft_mul(weft_add_scalar(weft_mul_scalar(curve, 0.5), 0.5), x);
    if (way == THIRD)
        return weft_mul(weft_mul_scalar(x, 3), gate);
    weft_tensor y = weft_mul_scalar(weft_mul(x, gate), 0.5);
    return way == SHARED ? weft_add(y, gate) : y;
}

static weft_tensor gelu_tanh(weft_tensor x, int way) {
    weft_tensor cube = way == REARRANGED ? weft_mul(x, weft_square(x)) : weft_pow_scalar(x, 3);
    weft_tensor inner = weft_add(x, weft_mul_scalar(cube, way == NEARLY ? 0.0447 : TANH_CUBIC));
    weft_tensor gate = weft_add_scalar(weft_tanh(weft_mul_scalar(inner, TANH_SLOPE)), 1);
    return weft_mul(weft_mul_scalar(x, 0.5), gate);
}

static weft_tensor hard_swish(weft_tensor x, int way) {
    weft_tensor ramp = weft_add_scalar(weft_mul_scalar(x, way == NEARLY ? 0.2 : 1 / 6.0), 0.5);
    if (way == USUAL)
        return over(weft_mul(x, weft_clamp(weft_add_scalar(x, 3), 0, 6)), 6);
    if (way == THIRD)
        return weft_hard_swish(x);
    if (way == FOURTH)
        return weft_mul(
            weft_minimum(weft_maximum(ramp, weft_full_like(x, 0)), weft_full_like(x, 1)), x);
    return weft_mul(x, weft_clamp(ramp, 0, 1));
}

/* THIRD is RMSNorm, FOURTH is over two axes, and NEARLY over one that is not the last. */
static weft_tensor norm(weft_tensor x, int way) {
    weft_axes axes = way == FOURTH ? WEFT_AXES(2, 3) : WEFT_AXES(way == NEARLY ? 2 : 3);
    weft_tensor centred = way == THIRD ? x : weft_sub(x, weft_mean(x, axes, true));
    weft_tensor squares = way == USUAL ? weft_pow_scalar(centred, 2) : weft_square(centred);
    weft_tensor variance = weft_add_scalar(weft_mean(squares, axes, true), EPSILON);
    if (way == REARRANGED)
        return weft_mul(weft_rsqrt(variance), centred);
    if (way == THIRD)
        return weft_mul(centred, weft_reciprocal(weft_sqrt(variance)));
    return weft_div(centred, weft_sqrt(variance));
}

/* The images are square, so the statistics of the rows also broadcast along the columns. */
static weft_tensor crossed_norm(weft_tensor x, int way) {
    (void)way;
    x = weft_slice(weft_slice(x, 0, 0, 1, 1), 1, 0, 1, 1);
    weft_tensor variance = weft_mean(weft_square(x), WEFT_AXES(3), false);
    return weft_div(x, weft_sqrt(weft_add_scalar(variance, EPSILON)));
}

static weft_tensor attention(weft_tensor x, int way) {
    weft_tensor query = weft_mul_scalar(weft_slice(x, 2, 0, 5, 1), way == REARRANGED ? 0.25 : 1);
    weft_tensor scores = weft_matmul(query, weft_transpose(weft_flip(x, 3), 2, 3));
    scores = over(scores, way == REARRANGED ? 1 : 4);
    if (way == THIRD)
        scores = weft_where(weft_greater(weft_sin(query), weft_full_like(query, -0.9)), scores,
                            weft_full_like(scores, -INFINITY));
    weft_tensor row = weft_sin(weft_slice(x, 2, 0, 1, 1));
    if (way == MASK_AFTER || way == MASK_BEFORE)
        scores = way == MASK_AFTER ? weft_add(scores, row) : weft_add(row, scores);
    weft_tensor shares = weft_softmax(scores, way == NEARLY ? 2 : 3);
    weft_tensor y = weft_matmul(shares, weft_flip(x, 2));
    return way == SHARED ? weft_add(y, shares) : y;
}

static weft_tensor enlarge(weft_tensor x, int way) {
    weft_resize_options options = {WEFT_NEAREST, way == NEARLY ? WEFT_ALIGN_CORNERS : 0};
    return weft_relu(weft_resize(x, WEFT_SHAPE(16, 24), &options));
}

/* ---- Convolutions ---- */

static weft_tensor conv(weft_tensor x, const char *name, int64_t channels, int64_t side) {
    weft_shape shape = WEFT_SHAPE(channels, weft_dim(x, 1), side, side);
    return weft_convolve(x, weights(x, name, shape, -1), NULL,
                         &(weft_conv_options){.padding = WEFT_SHAPE(side / 2)});
}

static weft_tensor batch_norm(weft_tensor x) {
    weft_shape each = WEFT_SHAPE(weft_dim(x, 1), 1, 1);
    weft_tensor deviation = weft_sqrt(weft_add_scalar(weights(x, "variance", each, 0.5), EPSILON));
    x = weft_div(weft_sub(x, weights(x, "mean", each, -1)), deviation);
    return weft_add(weft_mul(weights(x, "gain", each, -1), x), weights(x, "shift", each, -1));
}

static weft_tensor residual_block(weft_tensor x, int way) {
    weft_tensor plain = conv(x, "conv", weft_dim(x, 1), 3);
    weft_tensor y = weft_mul(batch_norm(plain), weights(x, "number", WEFT_SHAPE(1), -1));
    return weft_relu(weft_add(way == SHARED ? plain : x, weft_add_scalar(y, 2)));
}

/* Neither a factor for each column nor a division by the convolution can be folded. */
static weft_tensor unfoldable(weft_tensor x, int way) {
    weft_tensor y = conv(x, "conv", weft_dim(x, 3), 1);
    if (way == USUAL)
        return weft_mul(y, weights(x, "factors", WEFT_SHAPE(weft_dim(x, 3)), -1));
    return weft_sub(weights(x, "terms", WEFT_SHAPE(weft_dim(y, 1), 1, 1), -1), y);
}

static weft_tensor transposed(weft_tensor x, int way) {
    int64_t groups = way == USUAL ? 1 : 2;
    weft_conv_options options = {.stride = WEFT_SHAPE(2, 3), .groups = groups};
    weft_tensor weight = weights(x, "conv", WEFT_SHAPE(weft_dim(x, 1), 6 / groups, 2, 3), -1);
    return weft_relu(batch_norm(weft_convolve_transposed(x, weight, NULL, &options)));
}

static weft_tensor excite(weft_tensor x, int way) {
    (void)way;
    weft_tensor squeezed = weft_relu(conv(weft_mean(x, WEFT_AXES(2, 3), true), "in", 3, 1));
    return weft_sigmoid(conv(squeezed, "out", weft_dim(x, 1), 1));
}

static const rewrite_case cases[] = {
    {"gelu", gelu, USUAL, WF_GELU, WF_MUL},
    {"gelu, rearranged", gelu, REARRANGED, WF_GELU, WF_MUL},
    {"a multiple of gelu", gelu, THIRD, WF_GELU, WF_ERF},
    {"nearly gelu", gelu, NEARLY, WF_ERF, WF_GELU},
    {"gelu whose gate is used again", gelu, SHARED, WF_ERF, WF_GELU},
    {"gelu_tanh", gelu_tanh, USUAL, WF_GELU_TANH, WF_MUL},
    {"gelu_tanh with products", gelu_tanh, REARRANGED, WF_GELU_TANH, WF_MUL},
    {"nearly gelu_tanh", gelu_tanh, NEARLY, WF_TANH, WF_GELU_TANH},
    {"hard swish", hard_swish, USUAL, WF_HARD_SWISH, WF_MUL},
    {"hard swish of a hard sigmoid", hard_swish, REARRANGED, WF_HARD_SWISH, WF_MUL},
    {"weft_hard_swish", hard_swish, THIRD, WF_HARD_SWISH, WF_MUL},
    {"hard swish of a minimum", hard_swish, FOURTH, WF_HARD_SWISH, WF_MUL},
    {"nearly hard swish", hard_swish, NEARLY, WF_WHERE, WF_HARD_SWISH},
    {"LayerNorm", norm, USUAL, WF_STANDARDIZE, WF_REDUCE, 1},
    {"LayerNorm with rsqrt", norm, REARRANGED, WF_STANDARDIZE, WF_REDUCE, 1},
    {"RMSNorm", norm, THIRD, WF_STANDARDIZE, WF_REDUCE, 1},
    {"LayerNorm over two axes", norm, FOURTH, WF_STANDARDIZE, WF_REDUCE, 1},
    {"a norm down the columns", norm, NEARLY, WF_REDUCE, WF_STANDARDIZE},
    {"a norm of rows, applied to columns", crossed_norm, USUAL, WF_REDUCE, WF_STANDARDIZE},
    {"attention", attention, USUAL, WF_ATTENTION, WF_DIV},
    {"attention with scaled queries", attention, REARRANGED, WF_ATTENTION, WF_MUL},
    {"attention with a mask", attention, THIRD, WF_ATTENTION, WF_WHERE},
    {"attention with an additive mask", attention, MASK_AFTER, WF_ATTENTION, WF_ADD},
    {"attention added to a mask", attention, MASK_BEFORE, WF_ATTENTION, WF_ADD},
    {"a softmax over the queries", attention, NEARLY, WF_SOFTMAX, WF_ATTENTION},
    {"attention whose weights are used again", attention, SHARED, WF_SOFTMAX, WF_ATTENTION},
    {"enlarging by whole factors", enlarge, USUAL, WF_BROADCAST, WF_GATHER, 1},
    {"enlarging unevenly", enlarge, NEARLY, WF_GATHER},
    {"BatchNorm, a residual and relu", residual_block, USUAL, .steps = 1,
     .kernel = "9] + add + relu + output"},
    {"a convolution that is used again", residual_block, SHARED, .steps = 1},
    {"a factor for each column", unfoldable, USUAL, .steps = 1, .kernel = "mul + output"},
    {"a subtracted convolution", unfoldable, REARRANGED, .steps = 1, .kernel = "sub + output"},
    {"a transposed convolution that tiles", transposed, USUAL, .steps = 2,
     .kernel = "] + add + relu + output"},
    {"a transposed convolution in groups", transposed, REARRANGED, .steps = 1,
     .kernel = "] + add + relu + output"},
    {"squeeze and excite", excite, USUAL, .steps = 3, .kernel = "[2, 3, 4] + sigmoid + output"},
};

static bool has_op(const weft_graph *graph, wf_op op) {
    for (int id = 0; id < graph->nodes.count; id++)
        if (graph->nodes.items[id]->op == op)
            return true;
    return false;
}

static void check_ops(const rewrite_case *self, const weft_graph *graph) {
    weft_graph *simple = wf_simplify(graph, &device->target);
    weft_graph *recognized = wf_recognize(simple, &device->target);
    weft_graph *live = wf_fold(recognized, &device->target);
    assert_ok(weft_graph_status(live));
    assert_true(self->present == WF_FAILED || has_op(live, self->present));
    assert_false(has_op(live, self->absent));
    weft_graph_destroy(live);
    weft_graph_destroy(recognized);
    weft_graph_destroy(simple);
}

static void check_plan(const rewrite_case *self, const weft_plan *plan) {
    int steps = weft_plan_step_count(plan);
    if (self->steps)
        assert_int_equal(steps, self->steps);
    const char *name = weft_plan_get_step(plan, steps - 1)->name;
    if (self->kernel && !strstr(name, self->kernel))
        fail_with("the last kernel is \"%s\", not \"%s\"", name, self->kernel);
}

static weft_program *run(const weft_graph *graph, weft_shape shape, bool no_fusion) {
    weft_program *program;
    assert_ok(
        weft_program_create(graph, &(weft_compile_options){.no_fusion = no_fusion}, &program));
    float *x = random_floats("x", shape, -4, 4);
    assert_ok(weft_program_set(program, "x", x, (size_t)weft_shape_count(shape) * sizeof *x));
    free(x);
    assert_ok(weft_program_run(program));
    return program;
}

static void run_case(void **state) {
    const rewrite_case *self = *state;
    const weft_shape shape = WEFT_SHAPE(2, 4, 8, 8);
    fixture test = begin_fixture(device);
    weft_tensor x = weft_input(test.graph, "x", WEFT_F32, shape);
    weft_tensor y = weft_output(self->trace(x, self->way), "y");
    weft_program *plain = run(test.graph, shape, true);
    float *expected = test_calloc((size_t)y->count, sizeof *expected);
    assert_ok(weft_program_read(plain, "y", expected, (size_t)y->count * sizeof *expected));
    weft_program_destroy(plain);

    test.program = run(test.graph, shape, false);
    expect_floats(test.program, "y", expected, (size_t)y->count, TOLERANCE);
    check_ops(self, test.graph);
    check_plan(self, weft_program_plan(test.program));

    /* A binding holds one of the two images. */
    const wf_target target = device->target;
    device->target.max_binding_bytes = wf_max(wf_bytes_of(x), wf_bytes_of(y)) / 2;
    weft_program *in_pieces = run(test.graph, shape, false);
    device->target = target;
    expect_floats(in_pieces, "y", expected, (size_t)y->count, TOLERANCE);
    weft_program_destroy(in_pieces);
    test_free(expected);
    end_fixture(&test);
}

int main(void) {
    struct CMUnitTest tests[WF_COUNT(cases)];
    for (size_t i = 0; i < WF_COUNT(cases); i++)
        tests[i] = (struct CMUnitTest){cases[i].name, run_case, .initial_state = (void *)&cases[i]};
    device = open_device((weft_device_options){0});
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    weft_device_close(device);
    return failed;
}
