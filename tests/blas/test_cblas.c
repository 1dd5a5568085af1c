/* What Netlib's testers leave out of libweft_cblas: threads, some routines, and failures. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "weft/cblas.h"

enum {
    THREADS = 4,
    ROUNDS = 50,
    LENGTH = 20,
    SECONDS_OF_A_HANG = 120
};

static char complaint[256];

void cblas_xerbla(int position, const char *routine, const char *format, ...) {
    int used = snprintf(complaint, sizeof complaint, "%s %d ", routine, position);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint + used, sizeof complaint - (size_t)used, format, arguments);
    va_end(arguments);
}

static void assert_complaint(const char *start) {
    if (strncmp(complaint, start, strlen(start)) != 0)
        fail_msg("the complaint is \"%s\", not \"%s\"", complaint, start);
    complaint[0] = '\0';
}

#define assert_values(type, found, ...)                                                            \
    assert_memory_equal(found, ((const type[]){__VA_ARGS__}), sizeof((const type[]){__VA_ARGS__}))

/* In a child, a failed assertion must not go on to the next test. */
static int status_of_child(void (*work)(void)) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        signal(SIGABRT, SIG_DFL);
        alarm(SECONDS_OF_A_HANG);
        work();
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

/* Gives NULL if each product of a column of `factor` and a row of ones was right. */
static void *multiply_at_each_size(void *factor) {
    float column[LENGTH], ones[LENGTH], product[LENGTH * LENGTH];
    for (int i = 0; i < LENGTH; i++) {
        column[i] = *(float *)factor;
        ones[i] = 1;
    }
    for (int n = 1; n <= LENGTH; n++) {
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, 1, (float)n, column, 1, ones,
                    n, 0, product, n);
        for (int i = 0; i < n * n; i++)
            if (product[i] != column[0] * (float)n)
                return factor;
    }
    return NULL;
}

/* It runs first, so that the threads race to open the device. */
static void threads_make_the_first_calls(void **state) {
    (void)state;
    float factors[] = {3, -7};
    pthread_t threads[2];
    void *wrong[2];
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, multiply_at_each_size, &factors[i]), 0);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], &wrong[i]);
    assert_true(!wrong[0] && !wrong[1]);
    assert_string_equal(complaint, "");
    assert_non_null(weft_cblas_device());
}

static void *add_to_column(void *column) {
    double ones[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        ones[i] = 1;
    for (int round = 0; round < ROUNDS; round++)
        cblas_daxpy(LENGTH, cblas_sdot(1, &(float){2}, 1, &(float){3}, 1), ones, 1, column,
                    THREADS);
    return NULL;
}

/* Their vectors interleave, so a call that wrote back more than its own would undo another's. */
static void threads_share_the_device(void **state) {
    (void)state;
    double table[LENGTH * THREADS] = {0};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, add_to_column, &table[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < LENGTH * THREADS; i++)
        assert_true(table[i] == 6 * ROUNDS);
}

static void level_1_takes_any_increment(void **state) {
    (void)state;
    float x[] = {1, 2, 4};
    float y[] = {0, 0, 0};
    cblas_scopy(3, x + 1, 0, y, 1);
    assert_values(float, y, 2, 2, 2);
    cblas_saxpy(3, 10, x, -1, y, 0);
    assert_values(float, y, 72, 2, 2);
    cblas_sswap(3, x, -1, y, 0);
    assert_values(float, x, 2, 4, 72);
    assert_true(y[0] == 1 && cblas_sdot(3, x, 1, y + 1, 0) == 156);
    assert_true(cblas_sasum(3, x, -1) == 0 && cblas_isamax(3, x, 0) == 0 &&
                cblas_snrm2(-1, x, 1) == 0);
    assert_true(cblas_dsdot(2, (float[]){4097, 1}, 1, (float[]){0.5f, 4097}, -1) == 16785409.5);
    assert_true(cblas_sdsdot(0, 5, NULL, 1, NULL, 1) == 5);
    assert_string_equal(complaint, "");
}

static void batches_and_triangles(void **state) {
    (void)state;
    const double a[] = {1, 2, -1, 3, 4};
    double c[] = {1, 1, 1, 1};
    cblas_dgemm_batch_strided(CblasRowMajor, CblasNoTrans, CblasNoTrans, 1, 1, 2, 1, a, 2, 3, a, 1,
                              0, 1, c, 1, 3, 2);
    assert_values(double, c, 6, 1, 1, 12);
    cblas_dgemmtr(CblasColMajor, CblasLower, CblasNoTrans, CblasTrans, 2, 1, 1, a, 2, a + 3, 2, 0,
                  c, 2);
    assert_values(double, c, 3, 6, 1, 8);
    cblas_dgemmtr(CblasRowMajor, CblasUpper, CblasTrans, CblasTrans, 2, 2, 1, a, 2, a + 1, 2, 0, c,
                  2);
    assert_values(double, c, 3, -1, 1, 18);
}

/* The rotation must clear y, and keep the weighted length. */
static void check_modified_rotation(double d1, double d2, double x, double y, double form) {
    double length = d1 * x * x + d2 * y * y;
    double new_x = x;
    double param[5] = {0};
    cblas_drotmg(&d1, &d2, &new_x, y, param);
    cblas_drotm(1, &x, 1, &y, 1, param);
    assert_true(param[0] == form && fabs(x / new_x - 1) < 1e-12);
    assert_true(d2 * y * y < 1e-24 * length && fabs(d1 * x * x / length - 1) < 1e-12);
    assert_true(d1 > 0x1p-24 && d1 < 0x1p24 && d2 > 0x1p-24 && d2 < 0x1p24);
}

static void rotations_are_found(void **state) {
    (void)state;
    check_modified_rotation(2, 3, 5, 0, -2);
    check_modified_rotation(2, 3, 5, 1, 0);
    check_modified_rotation(2, 3, 1, 5, 1);
    check_modified_rotation(1e-9, 2e-18, 3, 4, -1);
    check_modified_rotation(4e10, 3e16, 3, 4, -1);
    float weights[] = {-1, 1, 1};
    float param[] = {9, 9, 9, 9, 9};
    cblas_srotmg(&weights[0], &weights[1], &weights[2], 1, param);
    assert_values(float, param, -1, 0, 0, 0, 0);
    double values[4] = {0x3p1000, -0x4p1000};
    cblas_drotg(&values[0], &values[1], &values[2], &values[3]);
    assert_values(double, values, -0x5p1000, 1 / -0.6, -0.6, 0.8);
}

static void bad_arguments_go_to_xerbla(void **state) {
    (void)state;
    double a[] = {1, 2, 3, 4};
    double c[] = {1e300, 6, 7, 8};
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, a, 1, a, 2, 0, c, 2);
    assert_complaint("cblas_dgemm 9 lda is 1, and must be at least 2\n");
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, a, 2, NULL, 2, 0, c, 2);
    assert_complaint("cblas_dgemm 10 b is NULL\n");
    assert_values(double, c, 1e300, 6, 7, 8);
}

static void doubles_have_their_whole_range_on_any_device(void **state) {
    (void)state;
    if (getenv("WEFT_BASELINE"))
        assert_int_equal(weft_cblas_double_bits(), 48);
    double x[] = {1e300, 1e-40, 3}, y[] = {0x1p-100, 5};
    cblas_dscal(2, 2, x, 1);
    assert_values(double, x, 2e300, 2e-40, 3);
    assert_true(cblas_ddot(1, y, 1, y, 1) == 0x1p-200);
    cblas_dscal(1, 0x1p-900, y + 1, 1);
    assert_true(y[1] == 0x5p-900);
    assert_true(cblas_dsdot(1, &(float){0x1p-100f}, 1, &(float){0x1p-99f}, 1) == 0x1p-199);
    double terms[] = {1, 0x1p200, 2},
           sum = 0; /* the device adds the first, and the host the rest */
    cblas_daxpy(3, 1, terms, -1, &sum, 0);
    assert_true(sum == 0x1p200);
    assert_string_equal(complaint, "");
}

static void on_the_host(void) {
    assert_null(multiply_at_each_size(&(float){3}));
    assert_null(weft_cblas_device());
    level_1_takes_any_increment(NULL);
    batches_and_triangles(NULL);
    rotations_are_found(NULL);
}

static void a_forked_child_computes_on_the_host(void **state) {
    (void)state;
    assert_non_null(weft_cblas_device());
    assert_int_equal(status_of_child(on_the_host), 0);
    assert_null(multiply_at_each_size(&(float){5}));
}

static void with_no_device_the_host_computes(void **state) {
    (void)state;
    on_the_host();
}

/* With an argument, it expects $WEFT_DEVICE to name no adapter. */
int main(int count, char **arguments) {
    (void)arguments;
    const struct CMUnitTest with_no_device[] = {cmocka_unit_test(with_no_device_the_host_computes)};
    if (count > 1)
        return cmocka_run_group_tests(with_no_device, NULL, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_make_the_first_calls),
        cmocka_unit_test(threads_share_the_device),
        cmocka_unit_test(level_1_takes_any_increment),
        cmocka_unit_test(batches_and_triangles),
        cmocka_unit_test(rotations_are_found),
        cmocka_unit_test(bad_arguments_go_to_xerbla),
        cmocka_unit_test(doubles_have_their_whole_range_on_any_device),
        cmocka_unit_test(a_forked_child_computes_on_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
