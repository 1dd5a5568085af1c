/* Every matmul tile of every class of device, launched with no graph. Small integers make the
 * products exact. */
#include "base/random.h"
#include "kernels/matmul/matmul.h"
#include "runtime/launch.h"
#include "support/support.h"

enum {
    BATCHES = 2,
    SIDE = 140, /* past the largest tile, and off every one */
    PARTS = 2,
    MATRIX = SIDE * SIDE
};

static float a[BATCHES * MATRIX];
static float b[BATCHES * MATRIX];
static float c[PARTS * BATCHES * MATRIX];

/* Rows are SIDE apart whatever the sizes. */
static wf_operand matrix(wf_kernel *kernel, int buffer, weft_shape shape, bool transposed) {
    const int64_t strides[] = {MATRIX, transposed ? 1 : SIDE, transposed ? SIDE : 1};
    wf_view view = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        view.sizes[view.rank] = shape.dims[axis];
        view.strides[view.rank] = strides[axis];
        view.rank += shape.dims[axis] > 1;
    }
    return wf_buffer_operand(kernel, buffer, WEFT_F32, view);
}

static void launch(weft_device *device, wf_product product, const wf_tile *tile, bool transposed,
                   const wf_range *ranges) {
    wf_kernel kernel = {.target = &device->target};
    weft_shape result = WEFT_SHAPE(product.parts * BATCHES, product.m, product.n);
    wf_operand left = matrix(&kernel, 0, WEFT_SHAPE(BATCHES, product.m, product.k), transposed);
    wf_operand right = matrix(&kernel, 1, WEFT_SHAPE(BATCHES, product.k, product.n), transposed);
    wf_operand out = matrix(&kernel, 2, result, false);
    int width = wf_width_for(product.n);
    wf_emit_matmul_loads(&kernel, &product, tile, &left, &right);
    wf_line(&kernel, "fn store_inside(slot: u32, row: u32, column: u32, value: %s) {",
            wf_value_type(WEFT_F32, width));
    wf_write(&kernel, &out, &(wf_position){result, {"slot", "row", "column"}, width, 2}, "value");
    wf_line(&kernel, "}");
    wf_emit_matmul_store(&kernel, width);
    wf_emit_matmul(&kernel, &product, tile);

    wf_arena arena = {0};
    wf_launch finished;
    assert_ok(wf_kernel_finish(&kernel, "tile", &arena, &finished));
    assert_ok(wf_launch_now(device, &finished, 1, ranges));
    wf_arena_free(&arena);
}

static float at(const float *x, int64_t batch, int64_t row, int64_t column, bool transposed) {
    return x[batch * MATRIX + (transposed ? column * SIDE + row : row * SIDE + column)];
}

static void check(wf_product product, const wf_tile *tile, bool transposed) {
    for (int64_t i = 0; i < BATCHES * product.m * product.n; i++) {
        int64_t batch = i / product.n / product.m;
        int64_t row = i / product.n % product.m;
        int64_t column = i % product.n;
        float difference = 0;
        for (int64_t k = 0; k < product.k; k++)
            difference += at(a, batch, row, k, transposed) * at(b, batch, k, column, transposed);
        for (int64_t part = 0; part < product.parts; part++)
            difference -= at(c, part * BATCHES + batch, row, column, false);
        if (difference != 0)
            fail_with("the tile %d x %d x %d is wrong at row %lld, column %lld", tile->m, tile->n,
                      tile->k, (long long)row, (long long)column);
    }
}

static void try_tiles(weft_device *device) {
    wf_random random = {1};
    for (size_t i = 0; i < WF_COUNT(a); i++) {
        a[i] = (float)wf_random_below(&random, 9) - 4;
        b[i] = (float)wf_random_below(&random, 9) - 4;
    }
    wf_range ranges[] = {{.size = sizeof a}, {.size = sizeof b}, {.size = sizeof c}};
    for (size_t i = 0; i < WF_COUNT(ranges); i++)
        assert_ok(weft_buffer_create(device, ranges[i].size, &ranges[i].buffer));
    assert_ok(weft_buffer_write(ranges[0].buffer, 0, a, sizeof a));
    assert_ok(weft_buffer_write(ranges[1].buffer, 0, b, sizeof b));

    /* Between them each operand lies both ways, as vectors and as scalars. */
    const wf_product products[] = {{BATCHES, 136, 132, 68, PARTS}, {BATCHES, 131, 135, 37, 1}};
    const wf_tile *tile;
    for (int first = 0; (tile = wf_candidate_tile(&device->target, first)); first++) {
        /* Lavapipe takes seconds to compile a large tile, so there each gets one turn. */
        int turns = device->info.kind == WEFT_DEVICE_CPU ? 1 : 4;
        for (int turn = first; turn < first + turns; turn++) {
            const wf_product *product = &products[turn / 2 % 2];
            launch(device, *product, tile, turn % 2, ranges);
            assert_ok(weft_buffer_read(ranges[2].buffer, 0, c, sizeof c));
            check(*product, tile, turn % 2);
        }
    }
    for (size_t i = 0; i < WF_COUNT(ranges); i++)
        weft_buffer_destroy(ranges[i].buffer);
}

/* A discrete GPU's tiles include the portable ones. */
static void every_tile_multiplies(void **state) {
    weft_device *device = *state;
    device->target.device_class = WF_CLASS_DISCRETE;
    try_tiles(device);
    device->target.device_class = WF_CLASS_CPU;
    try_tiles(device);
}

static void tensor_cores_multiply_with_every_tile(void **state) {
    weft_device *device = *state;
    use_tensor_cores(device);
    device->target.precision = WEFT_PRECISION_MIXED;
    try_tiles(device);
    device->target.precision = WEFT_PRECISION_MIXED_F16;
    if (device->info.features & WEFT_FEATURE_BF16)
        try_tiles(device);
    if (use_oblong_matrices(device))
        try_tiles(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tile_multiplies),
        cmocka_unit_test(tensor_cores_multiply_with_every_tile),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
