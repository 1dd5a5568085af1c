/* What the reference promises besides the arithmetic, and what is refused. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "blas/arrays.h"
#include "blas/call.h"

#define ROWS WEFT_ROW_MAJOR
#define PLAIN WEFT_NO_TRANS

static weft_vector vector_of(const array *values) {
    return (weft_vector){values->buffer};
}

static weft_matrix matrix_of(const array *values) {
    return (weft_matrix){values->buffer};
}

#define EXPECT(values, ...)                                                                        \
    memcpy((values)->expected, (const double[]){__VA_ARGS__}, sizeof((const double[]){__VA_ARGS__}))

static void zero_factors_read_nothing(void **state) {
    bench *self = *state;
    weft_matrix a = matrix_of(ARRAY(self, 1, 2, 3, 4));
    array *nans = ARRAY(self, NAN, INFINITY, NAN, NAN);
    array *c = ARRAY(self, NAN, NAN, INFINITY, NAN);
    array *y = ARRAY(self, NAN, NAN);
    array *b = ARRAY(self, NAN, NAN, NAN, NAN);
    assert_ok(weft_blas_gemm(self->blas, ROWS, PLAIN, PLAIN, 2, 2, 2, 1, a, a, 0, matrix_of(c)));
    assert_ok(weft_blas_gemm(self->blas, ROWS, PLAIN, PLAIN, 2, 2, 2, 0, matrix_of(nans),
                             (weft_matrix){0}, 2, matrix_of(c)));
    EXPECT(c, 14, 20, 30, 44);
    assert_ok(weft_blas_gemv(self->blas, ROWS, PLAIN, 2, 2, 1, a, (weft_vector){a.buffer}, 0,
                             vector_of(y)));
    assert_ok(weft_blas_gemv(self->blas, ROWS, PLAIN, 2, 2, 0, matrix_of(nans), vector_of(nans), -1,
                             vector_of(y)));
    assert_ok(weft_blas_axpy(self->blas, 2, 0, vector_of(nans), vector_of(y)));
    EXPECT(y, -5, -11);
    assert_ok(weft_blas_ger(self->blas, ROWS, 2, 2, 0, vector_of(nans), vector_of(nans), a));
    assert_ok(weft_blas_trsm(self->blas, ROWS, WEFT_LEFT, WEFT_UPPER, PLAIN, WEFT_NON_UNIT, 2, 2, 0,
                             matrix_of(nans), matrix_of(b)));
    EXPECT(b, 0, 0, 0, 0);
    check_arrays(self, "zero factors");
}

/* With a triangle and a b of ones, a result counts its terms, unless it has the one that is `odd`.
 */
static void check_odd_element(bench *self, bool right, bool upper, weft_diag diag, double odd) {
    const int64_t order = 70, others = 3, place = 37;
    int64_t rows = right ? others : order, columns = right ? order : others;
    array *a = new_array(self, order * order), *b = new_array(self, order * others);
    for (int64_t i = 0; i < a->count; i++)
        a->expected[i] = (upper ? i % order >= i / order : i % order <= i / order) ? 1 : NAN;
    for (int64_t i = 0; i < b->count; i++)
        b->expected[i] = i == (right ? place : place * others) ? odd : 1;
    upload(self, a);
    upload(self, b);
    assert_ok(weft_blas_trmm(self->blas, ROWS, right ? WEFT_RIGHT : WEFT_LEFT,
                             upper ? WEFT_UPPER : WEFT_LOWER, PLAIN, diag, rows, columns, 2,
                             matrix_of(a), matrix_of(b)));
    bool is_refused = self->precision == WEFT_BLAS_DOUBLE_DOUBLE;
    assert_int_equal(weft_blas_wait(self->blas), is_refused ? WEFT_ERROR_LIMIT : WEFT_OK);
    for (int64_t i = 0; i < b->count; i++) {
        int64_t line = right ? i % order : i / others, other = right ? i / order : i % others;
        bool looks_ahead = upper != right;
        double found = element_of(b, i);
        if (other == 0 && (looks_ahead ? line <= place : line >= place))
            assert_true(isnan(odd) || is_refused ? isnan(found) : found == odd);
        else
            assert_true(found == 2 * (double)(looks_ahead ? order - line : line + 1));
    }
    drop_arrays(self);
}

static void trmm_spreads_nan_and_infinity_only_through_its_triangle(void **state) {
    for (int i = 0; i < 8; i++)
        check_odd_element(*state, i & 1, i & 2, i % 3 ? WEFT_NON_UNIT : WEFT_UNIT,
                          i & 4 ? INFINITY : NAN);
}

static void empty_calls_need_no_buffer_and_no_kernel(void **state) {
    bench *self = *state;
    const weft_matrix none = {0};
    const weft_vector nothing = {0};
    array *y = ARRAY(self, 1, 2);
    int before = weft_device_get_usage(self->device).pipelines;
    assert_ok(weft_blas_rot(self->blas, 0, nothing, nothing, 1, 1));
    assert_ok(weft_blas_gemv(self->blas, ROWS, PLAIN, 2, 0, 1, none, nothing, 0, vector_of(y)));
    assert_ok(weft_blas_tpsv(self->blas, ROWS, WEFT_UPPER, PLAIN, WEFT_UNIT, 0, none, nothing));
    assert_ok(weft_blas_gemm(self->blas, ROWS, PLAIN, PLAIN, 5, 0, 5, 1, none, none, 0, none));
    assert_ok(
        weft_blas_gemm_batched(self->blas, ROWS, PLAIN, PLAIN, 5, 5, 5, 1, none, none, 0, none, 0));
    assert_int_equal(weft_device_get_usage(self->device).pipelines, before);
    check_arrays(self, "empty calls");
}

static double norm_of(bench *self, array *x) {
    array *result = ARRAY(self, 0);
    assert_ok(weft_blas_nrm2(self->blas, x->count, vector_of(x), vector_of(result)));
    double norm = element_of(result, 0);
    assert_ok(weft_blas_wait(self->blas));
    drop_arrays(self);
    return norm;
}

static void nrm2_neither_overflows_nor_underflows(void **state) {
    bench *self = *state;
    bool single = self->precision == WEFT_BLAS_SINGLE;
    const int least = single ? FLT_MIN_EXP - FLT_MANT_DIG : DBL_MIN_EXP - DBL_MANT_DIG;
    const int most = (single ? FLT_MAX_EXP : DBL_MAX_EXP) - 3;
    const int exponents[] = {least, least + 22, least + 60, -31, 0, 29, most / 2, most};
    const double tolerance = single ? 0x1p-22 : 0x1p-45;
    for (size_t i = 0; i < WF_COUNT(exponents); i++) {
        double unit = ldexp(1, exponents[i]);
        double norm = norm_of(self, ARRAY(self, 3 * unit, 0, -4 * unit));
        assert_true(fabs(norm / unit / 5 - 1) <= tolerance);
        const int side = 100; /* its square is long enough for vec4s */
        array *x = new_array(self, (int64_t)side * side);
        for (int64_t k = 0; k < x->count; k++)
            x->expected[k] = ldexp(unit, i == 0 ? 0 : -7);
        upload(self, x);
        double expected = x->expected[0] * side;
        assert_true(fabs(norm_of(self, x) / expected - 1) <= tolerance);
    }
    double greatest = single ? FLT_MAX : DBL_MAX;
    double large = ldexp(1, most);
    assert_true(norm_of(self, ARRAY(self, ldexp(1, least), large, 1)) == large);
    assert_true(isinf(norm_of(self, ARRAY(self, greatest, greatest))));
    assert_true(isinf(norm_of(self, ARRAY(self, 1, -INFINITY))));
    assert_true(isnan(norm_of(self, ARRAY(self, INFINITY, NAN, 1))));
    assert_true(norm_of(self, ARRAY(self, 0, -0.0)) == 0);
}

static uint32_t greatest_of(bench *self, const array *x, int64_t increment) {
    array *result = ARRAY(self, 1);
    uint32_t index;
    assert_ok(weft_blas_iamax(self->blas, x->count, (weft_vector){x->buffer, 0, increment},
                              vector_of(result)));
    assert_ok(weft_buffer_read(result->buffer, 0, &index, sizeof index));
    drop_arrays(self);
    return index;
}

static void iamax_gives_the_first_of_equals(void **state) {
    bench *self = *state;
    assert_int_equal(greatest_of(self, ARRAY(self, 1, -7, 7, 2), 1), 1);
    assert_int_equal(greatest_of(self, ARRAY(self, 7, 1, -7, 2), -1), 1);
    assert_int_equal(greatest_of(self, ARRAY(self, 0, 0, -0.0), 1), 0);
    assert_int_equal(greatest_of(self, ARRAY(self, 1, NAN, 2), 1), 2);
    assert_int_equal(greatest_of(self, ARRAY(self, NAN, INFINITY), 1), 0);
    double step = self->precision == WEFT_BLAS_SINGLE ? FLT_EPSILON : DBL_EPSILON;
    assert_int_equal(greatest_of(self, ARRAY(self, 1, 1 + step, 1), 1), 1);
    array *x = random_array(self, 100000);
    for (int64_t i = 33333; i < x->count; i += 37)
        x->expected[i] = i % 2 ? -2 : 2;
    upload(self, x);
    assert_int_equal(greatest_of(self, x, 1), 33333);
}

static void floats_are_summed_in_double(void **state) {
    bench *self = *state;
    array *x = new_array(self, 3);
    array *narrow = new_array(self, 1);
    array *wide = ARRAY(self, 0);
    x->floats = narrow->floats = true;
    EXPECT(x, 4097, 0.5, 3);
    upload(self, x);
    upload(self, narrow);
    weft_status status =
        weft_blas_dsdot(self->blas, 3, vector_of(x), vector_of(x), vector_of(wide));
    if (self->precision == WEFT_BLAS_SINGLE) {
        assert_fails(status, WEFT_ERROR_ARGUMENT, "blas has single precision");
    } else {
        assert_ok(weft_blas_sdsdot(self->blas, 3, -0x1p24f, vector_of(x), vector_of(x),
                                   vector_of(narrow)));
        assert_true(element_of(wide, 0) == 4097.0 * 4097 + 9.25);
        assert_true(element_of(narrow, 0) == 8193 + 9.25);
    }
    drop_arrays(self);
}

/* Elimination, as LAPACK does it: every operand is a piece of one matrix. */
static void operands_share_a_buffer(void **state) {
    bench *self = *state;
    enum {
        N = 72,
        HALF = 36
    };
    array *all = random_array(self, (int64_t)N * N);
    double (*a)[N] = (double (*)[N])all->expected;
    weft_buffer *buffer = all->buffer;
    assert_ok(
        weft_blas_swap(self->blas, N, (weft_vector){buffer, 0, N}, (weft_vector){buffer, 1, N}));
    assert_ok(weft_blas_ger(self->blas, ROWS, N - 1, N - 1, -1, (weft_vector){buffer, N, N},
                            (weft_vector){buffer, 1}, (weft_matrix){buffer, N + 1, N}));
    assert_ok(weft_blas_gemm(self->blas, ROWS, PLAIN, PLAIN, HALF, HALF, HALF, -1,
                             (weft_matrix){buffer, (int64_t)HALF * N, N},
                             (weft_matrix){buffer, HALF, N}, 1,
                             (weft_matrix){buffer, (int64_t)HALF * N + HALF, N}));
    assert_ok(weft_blas_axpy(self->blas, 1, 2, vector_of(all), vector_of(all)));
    for (int i = 0; i < N; i++) {
        double first = a[i][0];
        a[i][0] = a[i][1];
        a[i][1] = first;
    }
    for (int i = 1; i < N; i++)
        for (int j = 1; j < N; j++)
            a[i][j] -= a[i][0] * a[0][j];
    for (int i = HALF; i < N; i++)
        for (int j = HALF; j < N; j++)
            for (int k = 0; k < HALF; k++)
                a[i][j] -= a[i][k] * a[k][j];
    a[0][0] *= 3;
    check_arrays(self, "pieces of one matrix");
}

static void batches_may_lie_side_by_side(void **state) {
    bench *self = *state;
    weft_matrix a = {ARRAY(self, 1, 2, 3, 4)->buffer, .batch_stride = 2};
    weft_matrix b = matrix_of(ARRAY(self, 10));
    array *c = ARRAY(self, 0, 0, 0, 0);
    assert_ok(weft_blas_gemm_batched(self->blas, ROWS, PLAIN, PLAIN, 2, 1, 1, 1, a, b, 0,
                                     (weft_matrix){c->buffer, 0, 2, 1}, 2));
    EXPECT(c, 10, 30, 20, 40);
    assert_fails(weft_blas_gemm_batched(self->blas, ROWS, PLAIN, PLAIN, 2, 1, 1, 1, a, b, 0,
                                        (weft_matrix){c->buffer, 0, 1, 1}, 2),
                 WEFT_ERROR_ARGUMENT, "c.batch_stride is 1, so the matrices of c overlap");
    check_arrays(self, "batches");
}

#define assert_refused(call, part) assert_fails(call, WEFT_ERROR_ARGUMENT, part)

static void bad_arguments_are_named_and_nothing_is_written(void **state) {
    bench *self = *state;
    weft_blas *blas = self->blas;
    weft_matrix a = matrix_of(random_array(self, 9));
    weft_matrix c = matrix_of(random_array(self, 9));
    weft_vector x = vector_of(random_array(self, 3));
    weft_vector y = vector_of(random_array(self, 5));
    assert_refused(weft_blas_scal(NULL, 1, 2, x), "weft_blas_scal: blas is NULL");
    assert_refused(weft_blas_scal(blas, -1, 2, x), "n is -1, and must be at least 0");
    assert_refused(weft_blas_scal(blas, INT64_MAX, 2, x), "must be at most 2147483647");
    assert_refused(weft_blas_scal(blas, 1, 2, (weft_vector){0}), "x has no buffer");
    assert_refused(weft_blas_scal(blas, 1, 2, (weft_vector){x.buffer, -1}), "x.offset is -1");
    assert_refused(weft_blas_scal(blas, 1, 2, (weft_vector){x.buffer, INT64_MAX}),
                   "must be at most 1099511627776");
    assert_refused(weft_blas_scal(blas, 2, 2, (weft_vector){x.buffer, 0, INT64_MIN}),
                   "x.increment");
    assert_refused(weft_blas_swap(blas, 4, x, y),
                   "x needs a buffer of 4 elements, but has one of 3");
    assert_refused(weft_blas_copy(blas, 3, x, (weft_vector){y.buffer, 1, -2}),
                   "y needs a buffer of 6");
    assert_refused(weft_blas_dot(blas, 3, x, y, (weft_vector){x.buffer, 3}), "result needs");
    assert_refused(weft_blas_copy(blas, 3, y, (weft_vector){y.buffer, 2}), "y overlaps x");
    assert_refused(weft_blas_rot(blas, 3, y, y, 0, 1), "y overlaps x");
    assert_refused(weft_blas_axpby(blas, 3, (weft_ratio){1, .over = y}, x, (weft_ratio){1}, y),
                   "y overlaps alpha.over");
    assert_refused(weft_blas_gemv(blas, 0, PLAIN, 3, 3, 1, a, x, 0, y), "layout is 0");
    assert_refused(weft_blas_gemv(blas, ROWS, PLAIN, 3, 3, 1, a, x, 0, x), "y overlaps x");
    assert_refused(
        weft_blas_gbmv(blas, ROWS, PLAIN, 3, 3, 1, 1, 1, (weft_matrix){a.buffer, 0, 2}, x, 0, y),
        "a.leading is 2, and must be at least 3");
    assert_refused(weft_blas_spr(blas, ROWS, WEFT_LOWER, 4, 1, y, a), "a needs a buffer of 10");
    assert_refused(weft_blas_trsv(blas, ROWS, WEFT_UPPER, PLAIN, WEFT_UNIT, 3, a,
                                  (weft_vector){a.buffer, 2, 3}),
                   "x overlaps a");
    assert_refused(weft_blas_gemm(blas, ROWS, PLAIN, PLAIN, 3, 3, 3, 1, a, c, 0, c),
                   "c overlaps b, and c is written");
    assert_refused(
        weft_blas_gemm(blas, ROWS, PLAIN, PLAIN, INT32_MAX, INT32_MAX, INT32_MAX, 1, a, a, 0, c),
        "a needs a buffer");
    assert_refused(weft_blas_trsm(blas, ROWS, WEFT_LEFT, WEFT_UPPER, PLAIN, WEFT_UNIT, 3, 3, 2, a,
                                  (weft_matrix){c.buffer, 1}),
                   "b needs a buffer of 10");
    check_arrays(self, "refused calls");
}

static void use_sizes(bench *self, int64_t n) {
    weft_matrix a = matrix_of(random_array(self, n * n));
    weft_matrix c = matrix_of(random_array(self, n * n));
    weft_vector x = vector_of(random_array(self, n));
    weft_vector y = vector_of(random_array(self, n));
    assert_ok(weft_blas_gemm(self->blas, ROWS, PLAIN, PLAIN, n, n, n, 1 / (double)n, a, a, 0, c));
    assert_ok(weft_blas_gemv(self->blas, ROWS, PLAIN, n, n, 1, a, x, 0, y));
    assert_ok(weft_blas_dot(self->blas, n, x, x, y));
    drop_arrays(self);
}

static void a_new_size_compiles_nothing(void **state) {
    bench *self = *state;
    /* A GPU gives a row of gemv as many threads as it has elements, by powers of two. */
    const int firsts[] = {1, 2, 3, 5, 9, 17};
    for (size_t i = 0; i < WF_COUNT(firsts); i++)
        use_sizes(self, firsts[i]);
    int before = weft_device_get_usage(self->device).pipelines;
    for (int n = 2; n < 32; n++)
        use_sizes(self, n);
    assert_int_equal(weft_device_get_usage(self->device).pipelines, before);
    use_sizes(self, 33);
    before = weft_device_get_usage(self->device).pipelines;
    for (int n = 35; n < 64; n += 2)
        use_sizes(self, n);
    assert_int_equal(weft_device_get_usage(self->device).pipelines, before);
}

/* With a limit of a few rows, each routine that can goes in pieces. */
static void operands_may_pass_the_binding_limit(void **state) {
    bench *self = *state;
    enum {
        N = 30,
        COUNT = N * N
    };
    array *a = random_array(self, COUNT);
    array *c = random_array(self, COUNT);
    array *y = ARRAY(self, [N - 1] = 0);
    array *sum = ARRAY(self, 0);
    int64_t limit = self->device->target.max_binding_bytes;
    self->device->target.max_binding_bytes = 2 * WF_KIB;
    weft_blas *blas = self->blas;
    weft_matrix square = matrix_of(a);
    weft_status statuses[5];
    statuses[0] =
        weft_blas_gemm(blas, ROWS, WEFT_TRANS, PLAIN, N, N, N, 1, square, square, 2, matrix_of(c));
    statuses[1] = weft_blas_axpy(blas, COUNT, 3, vector_of(a), vector_of(c));
    statuses[2] =
        weft_blas_gemv(blas, ROWS, WEFT_TRANS, N, N, 1, square, vector_of(a), 0, vector_of(y));
    statuses[3] = weft_blas_asum(blas, COUNT, vector_of(a), vector_of(sum));
    statuses[4] = weft_blas_syr2(blas, WEFT_COLUMN_MAJOR, WEFT_UPPER, N, 1, vector_of(a),
                                 (weft_vector){a->buffer, N}, matrix_of(c));
    weft_status whole =
        weft_blas_symm(blas, ROWS, WEFT_LEFT, WEFT_UPPER, N, N, 1, square, square, 0, matrix_of(c));
    self->device->target.max_binding_bytes = limit;
    assert_fails(whole, WEFT_ERROR_LIMIT, "past the device's limit maxStorageBufferBindingSize");
    for (size_t i = 0; i < WF_COUNT(statuses); i++)
        assert_int_equal(statuses[i], WEFT_OK);
    for (int i = 0; i < COUNT; i++) {
        c->expected[i] = 2 * c->expected[i] + 3 * a->expected[i];
        for (int k = 0; k < N; k++)
            c->expected[i] += a->expected[k * N + i / N] * a->expected[k * N + i % N];
        if (i % N <= i / N)
            c->expected[i] += a->expected[i / N] * a->expected[N + i % N] +
                              a->expected[N + i / N] * a->expected[i % N];
        y->expected[i % N] += a->expected[i] * a->expected[i / N];
        sum->expected[0] += fabs(a->expected[i]);
    }
    check_arrays(self, "pieces");
}

static void workgroups_may_be_more_than_a_dimension_holds(void **state) {
    bench *self = *state;
    const int64_t batches = WF_MAX_WORKGROUPS + 2;
    array *a = random_array(self, batches);
    array *c = random_array(self, batches);
    weft_matrix each = {a->buffer, .batch_stride = 1};
    assert_ok(weft_blas_gemm_batched(self->blas, ROWS, PLAIN, PLAIN, 1, 1, 1, 1, each, each, 0,
                                     (weft_matrix){c->buffer, .batch_stride = 1}, batches));
    for (int64_t i = 0; i < batches; i++)
        c->expected[i] = a->expected[i] * a->expected[i];
    check_arrays(self, "many batches");
}

static void buffers_are_shared_with_programs(void **state) {
    bench *self = *state;
    array *x = ARRAY(self, 1, 2, 3, 4);
    array *y = ARRAY(self, 0, 0, 0, 0);
    fixture traced = begin_fixture(self->device);
    weft_tensor input = weft_input(traced.graph, "x", WEFT_F32, WEFT_SHAPE(4));
    weft_output(weft_mul(input, input), "y");
    assert_ok(weft_program_create(traced.graph, NULL, &traced.program));
    assert_ok(weft_program_bind(traced.program, "x", x->buffer, 0));
    assert_ok(weft_program_bind(traced.program, "y", y->buffer, 0));
    assert_ok(weft_blas_scal(self->blas, 4, 2, vector_of(x)));
    run_fixture(&traced);
    assert_ok(weft_blas_axpy(self->blas, 4, 1, vector_of(x), vector_of(y)));
    end_fixture(&traced);
    EXPECT(x, 2, 4, 6, 8);
    EXPECT(y, 6, 20, 42, 72);
    check_arrays(self, "a program between two calls");
}

static void double_double_refuses_what_it_cannot_hold(void **state) {
    bench *self = *state;
    const char *range = "outside the range of double-double";
    const double outside[] = {1e300, -0x1p127, 0x1p-127, DBL_TRUE_MIN, INFINITY, NAN};
    for (size_t i = 0; i < WF_COUNT(outside); i++) {
        array *a = ARRAY(self, 1, 2, outside[i], 4);
        array *c = ARRAY(self, 0, 0);
        weft_matrix column = matrix_of(ARRAY(self, 0, 1));
        assert_refused(weft_blas_scal(self->blas, 1, outside[i], vector_of(c)), "alpha is");
        assert_ok(weft_blas_gemm(self->blas, ROWS, PLAIN, PLAIN, 2, 1, 2, 1, matrix_of(a), column,
                                 0, matrix_of(c)));
        assert_fails(weft_blas_wait(self->blas), WEFT_ERROR_LIMIT, range);
        assert_true(element_of(c, 0) == 2 && isnan(element_of(c, 1)));
        assert_ok(weft_blas_copy(self->blas, 1, (weft_vector){a->buffer, 2}, vector_of(c)));
        EXPECT(c, outside[i], NAN);
        check_arrays(self, "a copy");
    }
    array *x = ARRAY(self, 1e30, 1);
    assert_ok(weft_blas_scal(self->blas, 2, 1e30, vector_of(x)));
    assert_fails(weft_blas_wait(self->blas), WEFT_ERROR_LIMIT, range);
    EXPECT(x, NAN, 1e30);
    check_arrays(self, "an overflow");
}

/* Around powers of two the floats round up, and a double's last place changes. */
static void double_double_keeps_48_bits(void **state) {
    bench *self = *state;
    array *x = random_array(self, 4000);
    for (int i = 0; i < x->count; i++) {
        double near_one = 1 + ldexp(x->expected[i], -(i % 53));
        x->expected[i] = ldexp(i % 2 ? near_one : -near_one, i % 201 - 76);
    }
    upload(self, x);
    assert_ok(weft_blas_scal(self->blas, x->count, -1, vector_of(x)));
    assert_ok(weft_buffer_read(x->buffer, 0, x->expected, (size_t)x->count * sizeof(double)));
    for (int i = 0; i < x->count; i++)
        if (!(fabs(x->expected[i] / x->before[i] + 1) <= 0x1p-48))
            fail_with("minus %a is %a", x->before[i], x->expected[i]);
    drop_arrays(self);
}

/* The way of a device whose fma is not fused. */
static void double_double_needs_no_fma(void **state) {
    bench *self = *state;
    weft_blas *blas;
    assert_ok(weft_blas_create(self->device, &(weft_blas_options){WEFT_BLAS_DOUBLE_DOUBLE}, &blas));
    blas->numbers.fused = false;
    array *x = random_array(self, 1000);
    assert_ok(weft_blas_scal(blas, x->count, 0.7, vector_of(x)));
    weft_blas_destroy(blas);
    for (int i = 0; i < x->count; i++)
        x->expected[i] *= 0.7;
    check_arrays(self, "products by halves");
}

#define IN_EVERY_PRECISION                                                                         \
    cmocka_unit_test(zero_factors_read_nothing),                                                   \
        cmocka_unit_test(trmm_spreads_nan_and_infinity_only_through_its_triangle),                 \
        cmocka_unit_test(empty_calls_need_no_buffer_and_no_kernel),                                \
        cmocka_unit_test(nrm2_neither_overflows_nor_underflows),                                   \
        cmocka_unit_test(iamax_gives_the_first_of_equals),                                         \
        cmocka_unit_test(floats_are_summed_in_double), cmocka_unit_test(operands_share_a_buffer),  \
        cmocka_unit_test(batches_may_lie_side_by_side),                                            \
        cmocka_unit_test(bad_arguments_are_named_and_nothing_is_written),                          \
        cmocka_unit_test(operands_may_pass_the_binding_limit)

int main(void) {
    const struct CMUnitTest singles[] = {
        IN_EVERY_PRECISION,
        cmocka_unit_test(a_new_size_compiles_nothing),
        cmocka_unit_test(workgroups_may_be_more_than_a_dimension_holds),
        cmocka_unit_test(buffers_are_shared_with_programs),
    };
    const struct CMUnitTest doubles[] = {IN_EVERY_PRECISION};
    const struct CMUnitTest pairs[] = {
        IN_EVERY_PRECISION,
        cmocka_unit_test(double_double_refuses_what_it_cannot_hold),
        cmocka_unit_test(double_double_keeps_48_bits),
        cmocka_unit_test(double_double_needs_no_fma),
    };
    return cmocka_run_group_tests(singles, set_up_single, tear_down_bench) +
           cmocka_run_group_tests(doubles, set_up_double, tear_down_bench) +
           cmocka_run_group_tests(pairs, set_up_double_double, tear_down_bench);
}
