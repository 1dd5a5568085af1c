/* The product of routed experts, against a gather of its matrices and a plain product. */
#include "graph/ops/routed.h"
#include "support/compare.h"

enum {
    MATRICES = 7
};

typedef struct product {
    int64_t m, n, k;
    bool gathered;
} product;

static int trace(weft_graph *graph, const void *user, weft_tensor *result, weft_tensor *sources) {
    const product *sizes = user;
    const int32_t chosen[] = {6, 2, 2, MATRICES, 0, -1};
    const int64_t blocks = WF_COUNT(chosen);
    weft_tensor choices = weft_constant(graph, WEFT_I32, WEFT_SHAPE(blocks), chosen);
    sources[0] = normal(graph, "matrices", WEFT_SHAPE(MATRICES, sizes->n, sizes->k));
    sources[1] = normal(graph, "x", WEFT_SHAPE(blocks, sizes->m, sizes->k));
    *result =
        sizes->gathered
            ? weft_matmul(sources[1], weft_transpose(weft_gather(sources[0], 0, choices), 1, 2))
            : wf_routed_matmul(sources[0], choices, sources[1]);
    return 2;
}

static void expect_same(weft_device *device, product routed, way how) {
    product plain = routed;
    plain.gathered = true;
    expect_agreement(device, (trial){trace, &routed, how}, (trial){trace, &plain, {device->target}},
                     "matrix_of(", 1e-5);
}

static void few_and_many_rows_agree_on_a_cpu_and_a_gpu(void **state) {
    const weft_device *device = *state;
    way how = {device->target};
    expect_same(*state, (product){1, 12, 20}, how);
    expect_same(*state, (product){9, 37, 6}, how);
    how.target.device_class = WF_CLASS_DISCRETE;
    expect_same(*state, (product){2, 7, 72}, how);
    expect_same(*state, (product){8, 12, 20}, how);
}

static void matrices_and_rows_are_cut_to_fit_a_binding(void **state) {
    weft_device *device = *state;
    const wf_target whole = device->target;
    device->target.max_binding_bytes = 4096;
    expect_same(device, (product){12, 12, 20}, (way){device->target});
    device->target = whole;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_and_many_rows_agree_on_a_cpu_and_a_gpu),
        cmocka_unit_test(matrices_and_rows_are_cut_to_fit_a_binding),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
