/* One product with no device, for a test that hides every other BLAS too. */
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier) */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "weft/cblas.h"

static void on_abort(int number) {
    (void)number;
    _exit(write(STDOUT_FILENO, "aborted\n", sizeof "aborted") < 0);
}

int main(void) {
    signal(SIGABRT, on_abort);
    float one = 1, product = 0;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 1, 1, 1, 1, &one, 1, &one, 1, 0,
                &product, 1);
    printf("returned %g\n", product);
    return 0;
}
