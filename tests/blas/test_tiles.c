/* On a discrete GPU, BLAS takes the tiles that a graph's product of the same layout would. */
#include <string.h>

#include "blas/arrays.h"
#include "device/device.h"

/* The least result that fills such a GPU with large tiles. */
enum {
    M = 2048,
    N = 2112
};

static void (*save_kernel)(const char *name, const char *wgsl, void *user);
static int stages; /* of workgroup memory, in the latest product that was compiled */

static void count_stages(const char *name, const char *wgsl, void *user) {
    if (strcmp(name, "blas_matmul") == 0)
        stages = strstr(wgsl, "stage ^= 1") ? 2 : 1;
    if (save_kernel)
        save_kernel(name, wgsl, user);
}

static int stages_of_product(bench *self, weft_trans trans_b, int64_t depth) {
    array *a = random_array(self, M * depth);
    array *b = random_array(self, depth * N);
    array *c = new_array(self, (int64_t)M * N);
    upload(self, c);
    stages = 0;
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
    return stages;
}

static void rows_of_b_get_tiles_of_one_stage(void **state) {
    bench *self = *state;
    const int64_t depth = 28; /* a step and a part of one */
    self->device->target.device_class = WF_CLASS_DISCRETE;
    save_kernel = self->device->options.on_kernel;
    self->device->options.on_kernel = count_stages;
    assert_int_equal(stages_of_product(self, WEFT_NO_TRANS, depth), 1);
    assert_int_equal(stages_of_product(self, WEFT_TRANS, depth), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_of_b_get_tiles_of_one_stage)};
    return cmocka_run_group_tests(tests, set_up_single, tear_down_bench);
}
