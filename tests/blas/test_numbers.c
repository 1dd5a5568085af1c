/* Halves and complex numbers on device buffers. Elements are small integers, so results are exact.
 */
#include <complex.h>
#include <math.h>
#include <string.h>

#include "base/size.h"
#include "blas/numbers.h"
#include "device/device.h"
#include "storage/floats.h"
#include "support/support.h"
#include "weft/blas.h"

#define ROWS WEFT_ROW_MAJOR
#define PLAIN WEFT_NO_TRANS

static weft_blas *handle_on(weft_device *device, weft_blas_options options) {
    weft_blas *blas;
    assert_ok(weft_blas_create(device, &options, &blas));
    return blas;
}

static weft_buffer *buffer_of(weft_device *device, const void *data, size_t bytes) {
    weft_buffer *buffer;
    assert_ok(weft_buffer_create(device, bytes, &buffer));
    assert_ok(weft_buffer_write(buffer, 0, data, bytes));
    return buffer;
}

static float value_at(int64_t i) {
    return (float)(i * i / 3 % 3 - 1);
}

static double complex complex_at(int64_t i) {
    return value_at(i) + value_at(i / 2 + 7) * I;
}

/* With `gap`, lines are that much longer than their elements and start that much later. */
static void check_halves(weft_device *device, weft_storage_type type, weft_storage_type sums,
                         weft_trans trans, int gap) {
    enum {
        M = 40,
        N = 48,
        K = 56,
        ROOM = 64 * 64
    };
    uint16_t (*narrow)(float) = type == WEFT_STORAGE_F16 ? wf_to_f16 : wf_to_bf16;
    /* bf16 is tried past f16's range. */
    const float unit = type == WEFT_STORAGE_F16 ? 1 : 0x1p20f;
    static uint16_t halves[ROOM], found_halves[ROOM];
    static float floats[ROOM], found[ROOM];
    for (int i = 0; i < ROOM; i++)
        halves[i] = narrow(floats[i] = unit * value_at(i));
    bool in_floats = sums == WEFT_STORAGE_PLAIN, turned = trans != PLAIN;
    weft_buffer *in = buffer_of(device, halves, sizeof halves);
    weft_buffer *out = in_floats ? buffer_of(device, floats, sizeof floats)
                                 : buffer_of(device, halves, sizeof halves);
    weft_blas *blas = handle_on(device, (weft_blas_options){0});
    weft_matrix a = {in, gap, K + gap}, b = {in, 8, K + gap}, c = {out, gap, N + gap};
    assert_ok(weft_blas_gemm_halves(blas, type, sums, ROWS, PLAIN, trans, M, N, K, 1 / unit, a, b,
                                    2, c, 1));
    assert_ok(
        weft_buffer_read(out, 0, in_floats ? (void *)found : found_halves, weft_buffer_size(out)));
    for (int64_t i = 0; i < ROOM; i++) {
        int64_t row = (i - gap) / c.leading, column = (i - gap) % c.leading;
        bool is_inside = i >= gap && row < M && column < N;
        float expected = is_inside ? 2 * floats[i] : floats[i];
        for (int64_t k = 0; k < K && is_inside; k++)
            expected +=
                floats[gap + row * a.leading + k] *
                value_at(b.offset + (turned ? column * b.leading + k : k * b.leading + column));
        assert_true(in_floats ? found[i] == expected : found_halves[i] == narrow(expected));
    }
    assert_fails(
        weft_blas_gemm_halves(blas, type, sums, ROWS, PLAIN, PLAIN, 1, 1, 1, 1, a, a, 0, b, 1),
        WEFT_ERROR_ARGUMENT, "c needs a buffer that holds neither");
    assert_fails(weft_blas_gemm_halves(blas, WEFT_STORAGE_Q8_0, sums, ROWS, PLAIN, PLAIN, 1, 1, 1,
                                       1, a, b, 0, c, 1),
                 WEFT_ERROR_ARGUMENT, "operands must be f16 or bf16");
    weft_blas_destroy(blas);
    weft_buffer_destroy(in);
    weft_buffer_destroy(out);
}

static void halves_multiply(void **state) {
    check_halves(*state, WEFT_STORAGE_F16, WEFT_STORAGE_F16, PLAIN, 0);
    check_halves(*state, WEFT_STORAGE_F16, WEFT_STORAGE_PLAIN, WEFT_TRANS, 1);
    check_halves(*state, WEFT_STORAGE_BF16, WEFT_STORAGE_BF16, PLAIN, 1);
    check_halves(*state, WEFT_STORAGE_BF16, WEFT_STORAGE_PLAIN, WEFT_TRANS, 0);
}

static void (*save_kernel)(const char *name, const char *wgsl, void *user);
static int on_tensor_cores;

static void count_matrices(const char *name, const char *wgsl, void *user) {
    on_tensor_cores += strstr(wgsl, "subgroupMatrixMultiplyAccumulate") != NULL;
    if (save_kernel)
        save_kernel(name, wgsl, user);
}

static void halves_multiply_on_tensor_cores(void **state) {
    weft_device *device = *state;
    const wf_target before = device->target;
    wf_target_use_tensor_cores(&device->target, &device->info);
    if (device->target.matrix.k == 0)
        skip();
    save_kernel = device->options.on_kernel;
    device->options.on_kernel = count_matrices;
    check_halves(device, WEFT_STORAGE_F16, WEFT_STORAGE_F16, WEFT_TRANS, 0);
    check_halves(device, WEFT_STORAGE_F16, WEFT_STORAGE_PLAIN, PLAIN, 1);
    assert_int_equal(on_tensor_cores, 2);
    check_halves(device, WEFT_STORAGE_BF16, WEFT_STORAGE_BF16, WEFT_TRANS, 0);
    assert_int_equal(on_tensor_cores, device->info.features & WEFT_FEATURE_BF16 ? 3 : 2);
    device->options.on_kernel = save_kernel;
    device->target = before;
}

/* c = i a^H b, for one column of b through gemv and for more through gemm. */
static void check_product(weft_device *device, weft_blas_precision precision, int64_t m, int64_t n,
                          int64_t k) {
    weft_blas *blas = handle_on(device, (weft_blas_options){precision, true});
    const int64_t count = k * wf_max(m, n), bytes = wf_number_bytes((wf_numbers){precision, true});
    char *in = test_malloc((size_t)(count * bytes)),
         *c = test_calloc((size_t)(m * n), (size_t)bytes);
    for (int64_t i = 0; i < count; i++)
        wf_store_scalar(in + i * bytes, (int)bytes, true, complex_at(i));
    weft_buffer *from = buffer_of(device, in, (size_t)(count * bytes)),
                *to = buffer_of(device, c, (size_t)(m * n * bytes));
    const weft_blas_complex alpha = {0, 1}, beta = {0};
    const weft_matrix a = {from};
    if (n == 1)
        assert_ok(weft_blas_complex_gemv(blas, ROWS, WEFT_CONJ_TRANS, k, m, alpha, a,
                                         (weft_vector){from}, beta, (weft_vector){to}));
    else
        assert_ok(weft_blas_complex_gemm(blas, ROWS, WEFT_CONJ_TRANS, PLAIN, m, n, k, alpha, a, a,
                                         beta, (weft_matrix){to}));
    assert_ok(weft_buffer_read(to, 0, c, weft_buffer_size(to)));
    for (int64_t i = 0; i < m * n; i++) {
        double complex sum = 0;
        for (int64_t j = 0; j < k; j++)
            sum += conj(complex_at(j * m + i / n)) * complex_at(j * n + i % n);
        assert_true(wf_load_scalar(c + i * bytes, (int)bytes, true) == I * sum);
    }
    weft_blas_destroy(blas);
    weft_buffer_destroy(from);
    weft_buffer_destroy(to);
    test_free(in);
    test_free(c);
}

/* These have a GPU's tiles, reduction groups and parts, which a CPU adapter does not use by itself.
 */
static void complex_numbers_multiply_as_on_a_gpu(void **state) {
    weft_device *device = *state;
    const wf_target before = device->target;
    device->target.device_class = WF_CLASS_DISCRETE;
    check_product(device, WEFT_BLAS_DOUBLE, 37, 41, 300);
    check_product(device, WEFT_BLAS_DOUBLE, 5, 1, 9001);
    check_product(device, WEFT_BLAS_SINGLE, 137, 141, 100);
    check_product(device, WEFT_BLAS_SINGLE, 1411, 1537, 11); /* the largest tiles */
    check_product(device, WEFT_BLAS_DOUBLE, 771, 709, 11);
    device->target = before;
}

/* Times the identity, it shows the copy that a large product makes. */
static void a_large_hermitian_matrix_gets_its_other_triangle(void **state) {
    enum {
        N = 256
    };
    static float complex a[N][N], identity[N][N], c[N][N];
    for (int i = 0; i < N * N; i++) {
        a[i / N][i % N] = i % N <= i / N ? (float complex)complex_at(i) : NAN;
        identity[i / N][i % N] = i % N == i / N;
    }
    weft_blas *blas = handle_on(*state, (weft_blas_options){.is_complex = true});
    weft_buffer *buffers[] = {buffer_of(*state, a, sizeof a), buffer_of(*state, identity, sizeof a),
                              buffer_of(*state, c, sizeof c)};
    assert_ok(weft_blas_hemm(blas, ROWS, WEFT_LEFT, WEFT_LOWER, N, N, (weft_blas_complex){1},
                             (weft_matrix){buffers[0]}, (weft_matrix){buffers[1]},
                             (weft_blas_complex){0}, (weft_matrix){buffers[2]}));
    assert_ok(weft_buffer_read(buffers[2], 0, c, sizeof c));
    for (int row = 0; row < N; row++) {
        assert_true(c[row][row] == crealf(a[row][row]));
        for (int column = 0; column < row; column++)
            assert_true(c[row][column] == a[row][column] &&
                        c[column][row] == conjf(a[row][column]));
    }
    weft_blas_destroy(blas);
    for (size_t i = 0; i < WF_COUNT(buffers); i++)
        weft_buffer_destroy(buffers[i]);
}

static void complex_numbers_keep_their_range(void **state) {
    weft_blas *blas = handle_on(*state, (weft_blas_options){.is_complex = true});
    float values[] = {0x3p100f, 0x4p100f, 0x4p100f, -0x3p100f, INFINITY, 1, 0, 0};
    weft_buffer *buffer = buffer_of(*state, values, sizeof values);
    assert_ok(weft_blas_nrm2(blas, 1, (weft_vector){buffer}, (weft_vector){buffer, 7}));
    assert_ok(weft_blas_scal(blas, 1, 2, (weft_vector){buffer, 2}));
    assert_ok(weft_blas_trsv(blas, ROWS, WEFT_UPPER, PLAIN, WEFT_NON_UNIT, 1, (weft_matrix){buffer},
                             (weft_vector){buffer, 1}));
    assert_ok(weft_buffer_read(buffer, 0, values, sizeof values));
    assert_true(values[7] == 0x5p100f && values[4] == INFINITY && values[5] == 2);
    assert_true(fabsf(values[2]) < 1e-6 && fabsf(values[3] + 1) < 1e-6);
    weft_buffer_destroy(buffer);
    weft_blas_destroy(blas);
}

static void the_wrong_kind_of_number_is_refused(void **state) {
    weft_blas *real = handle_on(*state, (weft_blas_options){0});
    weft_blas *pairs = handle_on(*state, (weft_blas_options){WEFT_BLAS_DOUBLE, true});
    const weft_vector x = {0};
    const weft_matrix a = {0};
    assert_fails(weft_blas_complex_scal(real, 0, (weft_blas_complex){1, 2}, x), WEFT_ERROR_ARGUMENT,
                 "alpha has the imaginary part 2");
    assert_fails(weft_blas_dsdot(pairs, 0, x, x, x), WEFT_ERROR_ARGUMENT, "is for complex numbers");
    assert_fails(weft_blas_herk(pairs, ROWS, WEFT_UPPER, WEFT_TRANS, 0, 0, 1, a, 0, a),
                 WEFT_ERROR_ARGUMENT, "would not be Hermitian");
    weft_blas_destroy(real);
    weft_blas_destroy(pairs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(halves_multiply),
        cmocka_unit_test(halves_multiply_on_tensor_cores),
        cmocka_unit_test(complex_numbers_multiply_as_on_a_gpu),
        cmocka_unit_test(a_large_hermitian_matrix_gets_its_other_triangle),
        cmocka_unit_test(complex_numbers_keep_their_range),
        cmocka_unit_test(the_wrong_kind_of_number_is_refused),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
