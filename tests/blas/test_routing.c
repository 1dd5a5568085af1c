/* Where calls go by default. The host's BLAS is slow_blas.c, whose product is 0. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "weft/cblas.h"

enum {
    SMALL = 16,
    LARGE = 256
};

extern int calls_on_the_host;

/* The first element of the square of a matrix of ones. */
static float square(int n, int leading) {
    static float ones[LARGE * LARGE], product[LARGE * LARGE];
    for (int i = 0; i < n * n; i++)
        ones[i] = 1;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, ones, leading, ones, n, 0,
                product, n);
    return product[0];
}

static void large_calls_leave_a_slow_host(void **state) {
    (void)state;
    assert_true(square(LARGE, LARGE) == 0 && calls_on_the_host == 1);
    assert_true(square(LARGE, LARGE) == LARGE && calls_on_the_host == 1);
}

static void small_calls_stay_on_the_host(void **state) {
    (void)state;
    assert_true(square(SMALL, SMALL) == 0 && calls_on_the_host == 2);
}

static void a_forked_child_stays_on_the_host(void **state) {
    (void)state;
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(square(LARGE, LARGE) != 0 || calls_on_the_host != 3);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void the_host_gets_a_bad_argument_to_refuse(void **state) {
    (void)state;
    assert_true(square(LARGE, LARGE - 1) == 0 && calls_on_the_host == 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_calls_leave_a_slow_host),
        cmocka_unit_test(small_calls_stay_on_the_host),
        cmocka_unit_test(a_forked_child_stays_on_the_host),
        cmocka_unit_test(the_host_gets_a_bad_argument_to_refuse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
