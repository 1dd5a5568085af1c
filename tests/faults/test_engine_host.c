/* The host's memory runs out while a graph is traced and planned. */
#include "base/error.h"
#include "faults/faults.h"

static weft_status plan_a_product(void *user) {
    (void)user;
    weft_model *model;
    WF_TRY(weft_model_create(NULL, NULL, &model));
    weft_graph *graph = weft_graph_create(model);
    weft_tensor x = weft_full(graph, WEFT_F32, WEFT_SHAPE(8, 8), 1);
    weft_output(weft_add(x, x), "y");
    weft_status status = weft_graph_status(graph);
    weft_graph_destroy(graph);
    weft_model_destroy(model);
    return status;
}

static void tracing(void **state) {
    (void)state;
    sweep_allocations("tracing", plan_a_product, NULL, (sweep_options){0});
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(tracing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
