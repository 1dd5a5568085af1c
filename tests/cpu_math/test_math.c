#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "cpu/math/isa.h"
#include "storage/types.h"
#include "trial.h"

static wf_random numbers = {1};
static wf_pool *pools[3];
static void *pieces[64];
static int piece_count, trials;

void *zeros(int64_t count, size_t size) {
    assert_int_in_range(piece_count, 0, WF_COUNT(pieces) - 1);
    return pieces[piece_count++] = calloc((size_t)wf_max(count, 1), size);
}

float *random_floats(int64_t count) {
    float *values = zeros(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(2 * wf_random_uniform(&numbers) - 1);
    return values;
}

const void *store_as(weft_storage_type storage, float *values, int64_t count) {
    void *stored = zeros(weft_storage_bytes(storage, count), 1);
    wf_storage_types[storage].encode(values, stored, count);
    wf_storage_types[storage].decode(stored, values, count);
    return stored;
}

int64_t random_in(int64_t least, int64_t most) {
    return least + (int64_t)wf_random_below(&numbers, (uint64_t)(most - least + 1));
}

int64_t place_in(const wf_matrices *x, int64_t batch, int64_t row, int64_t column) {
    int64_t place = x->batch.offset + row * x->row_stride + column * x->column_stride;
    for (int i = x->batch.rank - 1; i >= 0; batch /= x->batch.sizes[i--])
        place += batch % x->batch.sizes[i] * x->batch.strides[i];
    return place;
}

void expect(kernel *run, const void *problem, const double *expected, int64_t count,
            double tolerance) {
    float *first = zeros(count, sizeof(float)), *again = zeros(count, sizeof(float));
    trials++;
    wf_limit_isa(WF_ISA_AVX512);
    for (int isa = wf_best_isa(); isa >= WF_ISA_BASELINE; isa--) {
        wf_limit_isa((wf_isa)isa);
        for (size_t i = 0; i < WF_COUNT(pools); i++) {
            run(pools[i], problem, memset(i ? again : first, 0, (size_t)count * sizeof(float)));
            if (i && memcmp((char *)first, (char *)again, (size_t)count * sizeof(float)) != 0)
                fail_msg("trial %d, set %d: the bits differ on %d threads", trials, isa,
                         wf_pool_threads(pools[i]));
        }
        for (int64_t i = 0; i < count; i++)
            if (!isnan(expected[i]) && !(fabs(first[i] - expected[i]) <= tolerance))
                fail_msg("trial %d, set %d: element %d of %d is %g, not %g", trials, isa, (int)i,
                         (int)count, first[i], expected[i]);
    }
    while (piece_count > 0)
        free(pieces[--piece_count]);
}

static void add_block(void *argument, const wf_block *block, int thread) {
    (void)thread;
    const collector *into = argument;
    float *corner =
        into->result + (block->batch * into->rows + block->row) * into->columns + block->column;
    bool fits =
        block->row + block->rows <= into->rows && block->column + block->columns <= into->columns;
    for (int64_t i = 0; fits && i < block->rows; i++)
        for (int64_t j = 0; j < block->columns; j++)
            corner[i * into->columns + j] += block->values[i * block->stride + j];
}

wf_sink collect(const wf_pool *pool, collector *into) {
    return (wf_sink){wf_pool_threads(pool) == 3 ? NULL : into->room, add_block, into};
}

/* The scratch starts as NaN, so that a kernel that counts on what it holds goes wrong. */
static int start_pools(void **state) {
    (void)state;
    const int threads[] = {1, 3, 8};
    for (size_t i = 0; i < WF_COUNT(pools); i++) {
        pools[i] = wf_pool_create(threads[i], WF_MATH_SCRATCH);
        for (int thread = 0; thread < wf_pool_threads(pools[i]); thread++)
            memset(wf_pool_scratch(pools[i], thread), 0xff, WF_MATH_SCRATCH);
    }
    return 0;
}

static int stop_pools(void **state) {
    (void)state;
    for (size_t i = 0; i < WF_COUNT(pools); i++)
        wf_pool_destroy(pools[i]);
    return 0;
}

#define TRIAL(name) cmocka_unit_test_setup_teardown(name, start_pools, stop_pools)

int main(void) {
    const struct CMUnitTest tests[] = {
        TRIAL(products_of_any_shape_and_layout),
        TRIAL(products_with_every_storage_type),
        TRIAL(products_with_triangles),
        TRIAL(convolutions_of_any_window),
        TRIAL(convolutions_of_many_blocks),
        TRIAL(attention_and_its_gradient),
        TRIAL(attention_over_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
