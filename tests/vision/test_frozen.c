/* Frozen variables: what may not be done to them, and what is worked out from them once. */
#include "graph/model.h"
#include "support/support.h"

static const float values[] = {1, 4, 9, 16};

static weft_tensor frozen(weft_graph *graph) {
    return weft_frozen(graph, "w", WEFT_F32, WEFT_SHAPE(4), values);
}

static void frozen_values_are_read_and_never_written(void **state) {
    fixture test = begin_fixture(*state);
    weft_output(frozen(test.graph), "y");
    run_fixture(&test);
    expect_floats(test.program, "y", values, 4, 0);
    assert_int_equal(weft_model_find(test.model, "w")->role, WEFT_ROLE_FROZEN);
    assert_fails(weft_model_write(test.model, "w", values, sizeof values), WEFT_ERROR_ARGUMENT,
                 "w: is frozen");
    weft_assign(frozen(test.graph), frozen(test.graph));
    assert_fails(weft_graph_status(test.graph), WEFT_ERROR_ARGUMENT, "w is frozen");
    end_fixture(&test);
}

static void a_name_is_frozen_in_all_graphs_or_in_none(void **state) {
    fixture test = begin_fixture(*state);
    weft_parameter(test.graph, "w", WEFT_SHAPE(4), NULL);
    frozen(test.graph);
    assert_fails(weft_graph_status(test.graph), WEFT_ERROR_ARGUMENT, "w: is not frozen");
    end_fixture(&test);
}

/* A program for x [rows, 4] that gives x * sqrt(w) + w * `times`. */
static weft_program *make_program(weft_model *model, int64_t rows, double times) {
    weft_graph *graph = weft_graph_create(model);
    weft_tensor x = weft_input(graph, "x", WEFT_F32, WEFT_SHAPE(rows, 4));
    weft_tensor w = frozen(graph);
    weft_output(weft_add(weft_mul(x, weft_sqrt(w)), weft_mul_scalar(w, times)), "y");
    weft_program *program;
    assert_ok(weft_program_create(graph, NULL, &program));
    weft_graph_destroy(graph);
    assert_int_equal(weft_plan_step_count(weft_program_plan(program)), 1);
    return program;
}

static void expect_rows(weft_program *program, size_t rows, const float *expected) {
    static const float x[] = {1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3};
    assert_ok(weft_program_set(program, "x", x, rows * sizeof values));
    assert_ok(weft_program_run(program));
    expect_floats(program, "y", expected, rows * 4, 0);
    weft_program_destroy(program);
}

static void folded_weights_are_shared_by_all_sizes(void **state) {
    static const float twice[] = {3, 10, 21, 36, 4, 12, 24, 40, 5, 14, 27, 44};
    static const float thrice[] = {4, 14, 30, 52, 5, 16, 33, 56};
    fixture test = begin_fixture(*state);
    expect_rows(make_program(test.model, 2, 2), 2, twice);
    assert_int_equal(test.model->derived.count, 2);
    expect_rows(make_program(test.model, 3, 2), 3, twice);
    assert_int_equal(test.model->derived.count, 2);
    expect_rows(make_program(test.model, 2, 3), 2, thrice);
    assert_int_equal(test.model->derived.count, 3);

    /* No kernel reads w itself, and users see no other variable. */
    assert_int_equal(wf_model_find(test.model, "w")->piece_count, 0);
    assert_int_equal(weft_model_variable_count(test.model), 1);
    end_fixture(&test);
}

static void a_part_of_a_weight_is_not_kept(void **state) {
    fixture test = begin_fixture(*state);
    weft_output(weft_sqrt(weft_slice(frozen(test.graph), 0, 0, 3, 1)), "y");
    run_fixture(&test);
    expect_floats(test.program, "y", (const float[]){1, 2, 3}, 3, 1e-6);
    assert_int_equal(test.model->derived.count, 0);
    end_fixture(&test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frozen_values_are_read_and_never_written),
        cmocka_unit_test(a_name_is_frozen_in_all_graphs_or_in_none),
        cmocka_unit_test(folded_weights_are_shared_by_all_sizes),
        cmocka_unit_test(a_part_of_a_weight_is_not_kept),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
