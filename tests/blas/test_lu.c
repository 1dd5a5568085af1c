/* libweft_cblas's getrf and gesv against OpenBLAS's, at sizes that it halves. */
#include <dlfcn.h>
#include <math.h>
#include <string.h>

#include <cmocka.h>

#include "base/random.h"

enum {
    MOST = 520,
    LEADING = MOST + 3,
    ROOM = 2 * LEADING * MOST
};

typedef void getrf(const int *m, const int *n, double *a, const int *lda, int *pivots, int *info);
typedef void gesv(const int *n, const int *count, double *a, const int *lda, int *pivots, double *b,
                  const int *ldb, int *info);

getrf dgetrf_, zgetrf_;
gesv dgesv_;

typedef struct outcome {
    double a[ROOM], b[ROOM];
    int pivots[MOST], info;
} outcome;

static outcome ours, theirs;

/* Fills both outcomes alike, and finds OpenBLAS's routine. */
static void prepare(const char *name, void *function) {
    void *openblas = dlopen(OPENBLAS_PATH, RTLD_NOW | RTLD_LOCAL);
    assert_non_null(openblas);
    void *symbol = dlsym(openblas, name);
    memcpy(function, (void *)&symbol, sizeof symbol);
    wf_random seeded = wf_random_stream(1, 0);
    for (int i = 0; i < ROOM; i++) {
        ours.a[i] = wf_random_uniform(&seeded) - 0.5;
        ours.b[i] = wf_random_uniform(&seeded) - 0.5;
    }
    theirs = ours;
}

static void assert_same(void) {
    assert_int_equal(ours.info, theirs.info);
    assert_memory_equal(ours.pivots, theirs.pivots, sizeof ours.pivots);
    for (int i = 0; i < ROOM; i++)
        assert_true(fabs(ours.a[i] - theirs.a[i]) < 1e-10 && fabs(ours.b[i] - theirs.b[i]) < 1e-9);
}

static void check_factors(const char *name, getrf *tested, int m, int n) {
    getrf *reference;
    prepare(name, (void *)&reference);
    tested(&m, &n, ours.a, &(int){LEADING}, ours.pivots, &ours.info);
    reference(&m, &n, theirs.a, &(int){LEADING}, theirs.pivots, &theirs.info);
    assert_same();
}

static void tall_and_wide_matrices_are_factored(void **state) {
    (void)state;
    check_factors("dgetrf_", dgetrf_, MOST, 301);
    check_factors("zgetrf_", zgetrf_, 301, MOST);
}

/* A column of zeros, counted from 1, makes the matrix singular. */
static void check_solution(int n, int zeros) {
    gesv *reference;
    prepare("dgesv_", (void *)&reference);
    for (int i = 0; i < n && zeros > 0; i++)
        ours.a[(zeros - 1) * LEADING + i] = theirs.a[(zeros - 1) * LEADING + i] = 0;
    const int count = 3, leading = LEADING;
    dgesv_(&n, &count, ours.a, &leading, ours.pivots, ours.b, &leading, &ours.info);
    reference(&n, &count, theirs.a, &leading, theirs.pivots, theirs.b, &leading, &theirs.info);
    assert_int_equal(ours.info, zeros);
    assert_same();
}

static void systems_are_solved(void **state) {
    (void)state;
    check_solution(MOST, 0);
    check_solution(7, 0);
}

static void the_first_zero_pivot_is_named(void **state) {
    (void)state;
    check_solution(401, 5);
    check_solution(401, 333);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tall_and_wide_matrices_are_factored),
        cmocka_unit_test(systems_are_solved),
        cmocka_unit_test(the_first_zero_pivot_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
