/* Mistakes while tracing. None of this needs a device. */
#include <stdio.h>

#include "kernels/kernel.h"
#include "support/mistakes.h"

static void the_first_mistake_sticks_with_its_place(void **state) {
    (void)state;
    fixture test = begin_fixture(NULL);
    weft_graph *g = test.graph;
    int line = __LINE__ + 1;
    weft_tensor wrong = weft_add(F(2, 3), F(4));
    weft_tensor later = weft_linear(weft_matmul(weft_gelu(wrong), F(9)), "layer", 3, NULL);
    weft_output(weft_sum(later, WEFT_AXES(7), false), "y");
    char expected[512];
    snprintf(expected, sizeof expected, "%s:%d: add: the shapes [2, 3] and [4] do not broadcast",
             __FILE__, line);
    weft_plan *plan;
    weft_trainer *trainer;
    assert_fails(weft_plan_create(g, NULL, NULL, &plan), WEFT_ERROR_SHAPE, expected);
    assert_fails(weft_trainer_create(later, NULL, &trainer), WEFT_ERROR_SHAPE, expected);
    assert_null(plan);
    end_fixture(&test);
}

static void shapes_that_do_not_fit_are_named(void **state) {
    (void)state;
    const weft_status shape = WEFT_ERROR_SHAPE;
    assert_mistake(weft_matmul(F(2, 3), F(4, 5)), shape, "matmul: the shapes [2, 3] and [4, 5]");
    assert_mistake(weft_matmul(F(2, 2, 3), F(3, 3, 5)), shape, "[2, 2, 3] and [3, 3, 5]");
    assert_mistake(weft_matmul(weft_scalar(g, 1), F(1)), shape, "[] and [1]");
    assert_mistake(weft_reshape(F(2, 3), WEFT_SHAPE(4, -1)), shape,
                   "[2, 3] does not fit in [4, -1]");
    assert_mistake(weft_reshape(F(6), WEFT_SHAPE(-1, -1)), shape, "negative size");
    assert_mistake(weft_permute(F(2, 3), WEFT_AXES(0, 0)), shape, "permute: [0, 0]");
    assert_mistake(weft_broadcast(F(2, 3), WEFT_SHAPE(3)), shape,
                   "[2, 3] does not broadcast to [3]");
    assert_mistake(weft_softmax(F(2, 3), 2), shape, "softmax: the shape [2, 3] has no axis 2");
    assert_mistake(weft_mean(F(2, 3), WEFT_AXES(1, -1), false), shape, "mean: [1, -1]");
    assert_mistake(weft_max(F(2, 0), WEFT_AXES(1), false), shape, "max: an axis");
    assert_mistake(weft_concat(((weft_tensor[]){F(2, 3), F(3, 3)}), 2, 1), shape, "do not join");
    assert_mistake(weft_attention(F(2, 3), F(2, 4), F(2, 4), NULL), shape,
                   "query [2, 3], key [2, 4]");
    assert_mistake(weft_cross_entropy(F(2, 3), I(3), NULL), shape, "need targets [2], not [3]");
    assert_mistake(weft_mse(F(2, 1), F(2)), shape, "[2, 1] and the target [2]");
    assert_mistake(weft_split_heads(F(2, 10), 3), shape, "[2, 10] does not split into 3 heads");
}

static void types_are_not_promoted(void **state) {
    (void)state;
    const weft_status shape = WEFT_ERROR_SHAPE;
    assert_mistake(weft_add(F(2), I(2)), shape, "add: the operands are f32 [2] and i32 [2]");
    assert_mistake(weft_exp(I(2)), shape, "exp: is not defined for i32");
    assert_mistake(weft_where(F(2), F(2), F(2)), shape, "condition must be bool, not f32");
    assert_mistake(weft_gather(F(2), 0, F(2)), shape, "indices must be i32, not f32");
    assert_mistake(weft_mul_scalar(I(2), 0.5), WEFT_ERROR_ARGUMENT, "0.5 is not an i32");
    assert_mistake(weft_cast(F(2), (weft_dtype)99), WEFT_ERROR_ARGUMENT, "not a weft_dtype");
}

static void limits_and_arguments_are_checked(void **state) {
    (void)state;
    const weft_status argument = WEFT_ERROR_ARGUMENT;
    assert_mistake(F(1 << 16, 1 << 15), WEFT_ERROR_LIMIT, "2^31 - 1 elements");
    assert_mistake(F(INT64_MAX, INT64_MAX, 0), WEFT_ERROR_LIMIT, "2^31 - 1 elements");
    assert_mistake(weft_add(F(1 << 16, 1), F(1 << 16)), WEFT_ERROR_LIMIT, "[65536, 65536]");
    assert_mistake(weft_gather(F(1, 1, 1, 1, 1), 0, I(1, 1, 1, 1, 1)), WEFT_ERROR_LIMIT, "8 axes");
    const weft_conv_options padded = {.padding = WEFT_SHAPE(1 << 29)};
    assert_mistake(weft_convolve(F(1, 1, 1), F(1, 1, 1), NULL, &padded), WEFT_ERROR_LIMIT, "2^30");
    const weft_custom_kernel wide = {.wgsl = "", .input_count = WEFT_MAX_CUSTOM_INPUTS + 1};
    assert_mistake(weft_custom(g, &wide), WEFT_ERROR_ARGUMENT, "WEFT_MAX_CUSTOM_INPUTS");
    assert_mistake(weft_add(F(2), NULL), argument, "add: operand 2 is NULL");
    assert_mistake(weft_slice(F(2), 0, 0, 1, 0), argument, "the step is 0");
    assert_mistake(weft_dropout(F(2), 1.5), argument, "rate 1.5");
    assert_mistake(weft_output(weft_input(g, "x", WEFT_F32, WEFT_SCALAR), "x"), argument,
                   "already has an input named \"x\"");
    assert_mistake(weft_assign(F(2), F(2)), argument, "not a parameter or state");
    assert_mistake(weft_linear(weft_linear(F(2, 3), "fc", 4, NULL), "fc", 4, NULL),
                   WEFT_ERROR_SHAPE, "fc.weight: is f32 [4, 3] in the model, not f32 [4, 4]");
}

static void einsum_takes_sixteen_tensors(void **state) {
    (void)state;
    fixture test = begin_fixture(NULL);
    weft_tensor terms[17];
    for (int i = 0; i < 17; i++)
        terms[i] = weft_scalar(test.graph, 1);
    weft_einsum(",,,,,,,,,,,,,,,", terms, 16);
    assert_ok(weft_graph_status(test.graph));
    weft_einsum(",,,,,,,,,,,,,,,,", terms, 17);
    assert_fails(weft_graph_status(test.graph), WEFT_ERROR_LIMIT, "limit of 16");
    end_fixture(&test);
}

static void tensors_of_two_graphs_do_not_mix(void **state) {
    (void)state;
    weft_graph *other = weft_graph_create(NULL);
    assert_mistake(weft_mul(F(2), floats(other, WEFT_SCALAR)), WEFT_ERROR_ARGUMENT,
                   "mul: operand 2 is from another graph");
    weft_parameter(other, "w", WEFT_SCALAR, NULL);
    assert_fails(weft_graph_status(other), WEFT_ERROR_ARGUMENT, "w: the graph has no model");
    weft_graph_destroy(other);
}

static void a_graph_that_was_never_made_passes_through(void **state) {
    (void)state;
    weft_tensor x = weft_input(NULL, "x", WEFT_F32, WEFT_SHAPE(2, 2));
    assert_null(weft_mse(weft_linear(weft_softmax(x, 0), "fc", 2, NULL), x));
    assert_string_equal(weft_last_error(), "mse: its operands are NULL");
    weft_program *program;
    assert_fails(weft_program_create(NULL, NULL, &program), WEFT_ERROR_MEMORY, "the graph is NULL");
}

static void gradients_say_what_they_cannot_do(void **state) {
    (void)state;
    fixture test = begin_fixture(NULL);
    weft_tensor x = weft_input(test.graph, "x", WEFT_F32, WEFT_SHAPE(3));
    weft_tensor gradient;
    assert_fails(weft_gradients(x, &x, 1, &gradient), WEFT_ERROR_SHAPE, "one f32, not f32 [3]");
    assert_ok(weft_gradients(weft_sum(weft_gelu(x), WEFT_ALL_AXES, false), &x, 1, &gradient));
    assert_fails(weft_gradients(weft_sum(gradient, WEFT_ALL_AXES, false), &x, 1, &gradient),
                 WEFT_ERROR_UNSUPPORTED, "gelu_slope, which has no gradient");
    end_fixture(&test);
}

static void a_kernel_refuses_two_values_for_one_size(void **state) {
    (void)state;
    const wf_target target = wf_target_of(NULL);
    wf_kernel kernel = {.target = &target};
    wf_size_u32(&kernel, "rows", 3);
    wf_size_u32(&kernel, "rows", 4);
    wf_arena arena = {0};
    wf_launch launch;
    assert_fails(wf_kernel_finish(&kernel, "twice", &arena, &launch), WEFT_ERROR_SHADER,
                 "\"rows\"");
    wf_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_mistake_sticks_with_its_place),
        cmocka_unit_test(shapes_that_do_not_fit_are_named),
        cmocka_unit_test(types_are_not_promoted),
        cmocka_unit_test(limits_and_arguments_are_checked),
        cmocka_unit_test(einsum_takes_sixteen_tensors),
        cmocka_unit_test(tensors_of_two_graphs_do_not_mix),
        cmocka_unit_test(a_graph_that_was_never_made_passes_through),
        cmocka_unit_test(gradients_say_what_they_cannot_do),
        cmocka_unit_test(a_kernel_refuses_two_values_for_one_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
