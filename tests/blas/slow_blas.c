/* A host's BLAS that computes nothing and counts its calls. Its first large product takes seconds.
 */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <unistd.h>

#include "weft/cblas.h"

enum {
    LARGE = 256,
    SLOW_SECONDS = 5
};

WEFT_API int calls_on_the_host;

void cblas_sgemm(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b, int m,
                 int n, int k, float alpha, const float *a, int lda, const float *b, int ldb,
                 float beta, float *c, int ldc) {
    (void)layout, (void)trans_a, (void)trans_b, (void)n, (void)k, (void)alpha, (void)a, (void)lda,
        (void)b, (void)ldb, (void)beta, (void)ldc;
    static unsigned seconds = SLOW_SECONDS;
    calls_on_the_host++;
    c[0] = 0;
    while (m >= LARGE && seconds > 0)
        seconds = sleep(seconds);
}
