/* The tiles that BLAS takes on a discrete GPU, in single and in double precision. */
#include <string.h>

#include "blas/arrays.h"
#include "device/device.h"

/* The least result that fills such a GPU with large tiles. */
enum {
    M = 2048,
    N = 2112
};

static void (*save_kernel)(const char *name, const char *wgsl, void *user);
static bool is_pipelined; /* the latest product that was compiled */

static void note_product(const char *name, const char *wgsl, void *user) {
    if (strcmp(name, "blas_matmul") == 0)
        is_pipelined = strstr(wgsl, "stages[stage ^ 1]");
    if (save_kernel)
        save_kernel(name, wgsl, user);
}

static void check_product(bench *self, weft_trans trans_b, int64_t depth) {
    array *a = random_array(self, M * depth);
    array *b = random_array(self, depth * N);
    array *c = new_array(self, (int64_t)M * N);
    upload(self, c);
    is_pipelined = false;
    assert_ok(weft_blas_gemm(self->blas, WEFT_ROW_MAJOR, WEFT_NO_TRANS, trans_b, M, N, depth, 1,
                             (weft_matrix){a->buffer}, (weft_matrix){b->buffer}, 0,
                             (weft_matrix){c->buffer}));
    for (int64_t i = 0; i < c->count; i++) {
        c->expected[i] = 0;
        for (int64_t k = 0; k < depth; k++)
            c->expected[i] +=
                a->expected[i / N * depth + k] *
                b->expected[trans_b == WEFT_TRANS ? i % N * depth + k : k * N + i % N];
    }
    check_arrays(self, "a large product");
    assert_int_equal(is_pipelined, self->device->target.is_vulkan);
}

static void large_products_are_pipelined_on_vulkan(void **state) {
    bench *self = *state;
    const int64_t depth = 28; /* which ends in a part of a step */
    self->device->target.device_class = WF_CLASS_DISCRETE;
    save_kernel = self->device->options.on_kernel;
    self->device->options.on_kernel = note_product;
    check_product(self, WEFT_NO_TRANS, depth);
    check_product(self, WEFT_TRANS, depth);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(large_products_are_pipelined_on_vulkan)};
    return cmocka_run_group_tests(tests, set_up_single, tear_down_bench) +
           cmocka_run_group_tests(tests, set_up_double, tear_down_bench);
}
