/* Frozen variables: what may not be done to them, and what is worked out from them once. */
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frozen_values_are_read_and_never_written),
        cmocka_unit_test(a_name_is_frozen_in_all_graphs_or_in_none),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
