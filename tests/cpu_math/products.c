#include <math.h>

#include "storage/types.h"
#include "trial.h"

typedef enum layout {
    BY_ROWS,
    BY_COLUMNS,
    SPACED, /* neither stride is 1 */
    SHARED  /* by rows, and the same for the whole batch */
} layout;

/* Gives the decoded values too. The matrices start a block into their memory. */
static wf_matrices random_matrices(int64_t batch, int64_t rows, int64_t columns, layout order,
                                   weft_storage_type storage, float **values) {
    int64_t step = order == SPACED ? 2 : 1, size = rows * columns * step;
    int64_t offset = wf_storage_types[storage].block_values;
    int64_t count = offset + size * (order == SHARED ? 1 : batch);
    *values = random_floats(count);
    return (wf_matrices){store_as(storage, *values, count),
                         storage,
                         order == BY_COLUMNS ? 1 : columns * step,
                         order == BY_COLUMNS ? rows : step,
                         {1, offset, {batch}, {order == SHARED ? 0 : size}}};
}

static void multiply(wf_pool *pool, const void *problem, float *result) {
    wf_product product = *(const wf_product *)problem;
    collector into = {result, product.result.data, product.m, product.n};
    product.result = collect(pool, &into);
    wf_cpu_multiply(pool, &product);
}

static void check(wf_product p, layout a_order, layout b_order, weft_storage_type a_storage,
                  weft_storage_type b_storage) {
    float *a, *b;
    p.a = random_matrices(p.batch, p.m, p.k, a_order, a_storage, &a);
    p.b = random_matrices(p.batch, p.k, p.n, b_order, b_storage, &b);
    for (int64_t i = 0; i < p.batch * p.m && p.triangle >= WF_LOWER_A; i++)
        for (int64_t k = 0; k < p.k; k++)
            if (p.triangle == WF_LOWER_A ? k > i % p.m : k < i % p.m)
                a[place_in(&p.a, i / p.m, i % p.m, k)] = 0;
    if (a_storage == WEFT_STORAGE_PLAIN)
        p.a.data = a;

    int64_t count = p.batch * p.m * p.n;
    double *expected = zeros(count, sizeof *expected);
    for (int64_t i = 0; i < count; i++) {
        int64_t batch = i / p.n / p.m, row = i / p.n % p.m, column = i % p.n;
        const float *x = a + place_in(&p.a, batch, row, 0),
                    *y = b + place_in(&p.b, batch, 0, column);
        for (int64_t k = 0; k < p.k; k++)
            expected[i] += (double)x[k * p.a.column_stride] * y[k * p.b.row_stride];
        if (p.triangle == WF_LOWER_RESULT && column > row)
            expected[i] = NAN;
    }
    p.result.data = random_floats(count);
    expect(multiply, &p, expected, count, 2e-6 * sqrt((double)p.k + 1));
}

void products_of_any_shape_and_layout(void **state) {
    (void)state;
    const weft_storage_type f32 = WEFT_STORAGE_PLAIN;
    for (int i = 0; i < 64; i++) {
        wf_product p = {random_in(1, 3), random_in(1, i % 3 ? 70 : 6), random_in(1, 150),
                        random_in(1, i % 5 ? 100 : 600)};
        check(p, (layout)(i % 4), (layout)(i / 4 % 4), f32, f32);
    }
    check((wf_product){1, 590, 530, 20}, BY_COLUMNS, BY_ROWS, f32, f32);
    check((wf_product){1, 3, 1500, 70}, BY_ROWS, BY_COLUMNS, f32, f32);
    check((wf_product){2, 7, 5, 0}, BY_ROWS, BY_ROWS, f32, f32);
}

void products_with_every_storage_type(void **state) {
    (void)state;
    const weft_storage_type f32 = WEFT_STORAGE_PLAIN;
    for (weft_storage_type type = WEFT_STORAGE_F16; (int)type < WF_STORAGE_COUNT; type++) {
        int64_t block = wf_storage_types[type].block_values;
        int64_t length = wf_round_up(288, block);
        const int64_t rows[] = {1, 7, 21};
        for (size_t i = 0; i < WF_COUNT(rows); i++)
            check((wf_product){2, rows[i], 19, length}, BY_ROWS, BY_COLUMNS, f32, type);
        check((wf_product){1, 5, length, 9}, BY_ROWS, BY_ROWS, f32, type);
        check((wf_product){1, 3, 9, length}, BY_ROWS, BY_COLUMNS, type, f32);
        check((wf_product){1, length, 9, 5}, BY_COLUMNS, BY_ROWS, type, f32);
        check((wf_product){1, 2, length, 3}, BY_ROWS, SPACED, f32, type);
    }
}

void products_with_triangles(void **state) {
    (void)state;
    for (wf_triangle triangle = WF_LOWER_RESULT; triangle <= WF_UPPER_A; triangle++) {
        wf_product p = {2, 150, 150, 150, .triangle = triangle};
        *(triangle == WF_LOWER_RESULT ? &p.k : &p.n) = 20;
        check(p, BY_ROWS, BY_COLUMNS, WEFT_STORAGE_PLAIN, WEFT_STORAGE_PLAIN);
    }
}
