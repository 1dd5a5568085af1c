/* The functions of CBLAS for one precision. A file defines REAL, PRECISION, CBLAS(name) and
 * CBLAS_IAMAX, and includes this once. Each passes its arrays on to weft/blas.h, which checks,
 * and what that cannot do on to the host's BLAS. */
#include <math.h>

#include "blas/cblas/fallback.h"
#include "blas/cblas/host.h"
#include "weft/cblas.h"

#define VECTOR(x) ((weft_vector){WF_HOST_BUFFER(x), 0, inc##x})
#define MATRIX(a) ((weft_matrix){WF_HOST_BUFFER(a), 0, ld##a})
#define BATCH(a) ((weft_matrix){WF_HOST_BUFFER(a), 0, ld##a, stride##a})
#define PACKED(a) ((weft_matrix){WF_HOST_BUFFER(a)})
#define RESULT ((weft_vector){&(wf_host_array){.data = &result}.stand_in})

/* Whether the device leaves the call to the host. `parameters` is their list in brackets. */
#define FAILS_IN(precision, routine, parameters, ...)                                              \
    (wf_host_end(weft_blas_##routine(wf_host_begin(precision), __VA_ARGS__), __func__, #parameters))
#define FAILS(...) FAILS_IN(PRECISION, __VA_ARGS__)

/* The host's own function of this name. */
#define NAME_OF(function) #function
#define ON_HOST(function)                                                                          \
    ((__typeof__(&(function)))wf_fallback_routine(NAME_OF(function), weft_last_error()))

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define RUN(routine, parameters, ...)                                                              \
    (FAILS(routine, parameters, __VA_ARGS__) ? ON_HOST(CBLAS(routine)) parameters : (void)0)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Level 1 refuses no size and no increment. Where it writes a vector whose increment is zero, each
 * element depends on the one before, so they go one at a time. */

/* Element i of a vector, and after it the rest if it is not the only one. */
#define FROM(x, i)                                                                                 \
    ((weft_vector){WF_HOST_BUFFER(x), first_of(n, inc##x, i, count), count > 1 ? inc##x : 1})

static int64_t first_of(int64_t n, int64_t increment, int64_t i, int64_t count) {
    return increment < 0 ? (n - i - count) * -increment : i * increment;
}

/* The same for the host: a pointer and an increment. */
#define REST_OF(x, i) (x) + (inc##x < 0 ? 0 : (int64_t)(i) * inc##x), inc##x

/* Runs a routine on x and y whole, or element by element. The host takes over from element `i`. */
#define RUN_ON_PAIR(one_by_one, on_host, routine, ...)                                             \
    int i = 0;                                                                                     \
    for (int count = (one_by_one) ? 1 : n; i < n && !FAILS(routine, __VA_ARGS__);)                 \
        i += count;                                                                                \
    if (i < n)                                                                                     \
    ON_HOST(CBLAS(routine)) on_host

void CBLAS(axpy)(int n, REAL alpha, const REAL *x, int incx, REAL *y, int incy) {
    RUN_ON_PAIR(incy == 0, (n - i, alpha, REST_OF(x, i), REST_OF(y, i)), axpy,
                (n, alpha, x, incx, y, incy), count, alpha, FROM(x, i), FROM(y, i));
}

void CBLAS(copy)(int n, const REAL *x, int incx, REAL *y, int incy) {
    RUN_ON_PAIR(incy == 0, (n - i, REST_OF(x, i), REST_OF(y, i)), copy, (n, x, incx, y, incy),
                count, FROM(x, i), FROM(y, i));
}

void CBLAS(swap)(int n, REAL *x, int incx, REAL *y, int incy) {
    RUN_ON_PAIR(incx == 0 || incy == 0, (n - i, REST_OF(x, i), REST_OF(y, i)), swap,
                (n, x, incx, y, incy), count, FROM(x, i), FROM(y, i));
}

void CBLAS(rot)(int n, REAL *x, int incx, REAL *y, int incy, REAL c, REAL s) {
    RUN_ON_PAIR(incx == 0 || incy == 0, (n - i, REST_OF(x, i), REST_OF(y, i), c, s), rot,
                (n, x, incx, y, incy, c, s), count, FROM(x, i), FROM(y, i), c, s);
}

void CBLAS(rotm)(int n, REAL *x, int incx, REAL *y, int incy, const REAL *param) {
    const double wide[] = {param[0], param[1], param[2], param[3], param[4]};
    RUN_ON_PAIR(incx == 0 || incy == 0, (n - i, REST_OF(x, i), REST_OF(y, i), param), rotm,
                (n, x, incx, y, incy, param), count, FROM(x, i), FROM(y, i), wide);
}

void CBLAS(scal)(int n, REAL alpha, REAL *x, int incx) {
    if (n > 0 && incx > 0)
        RUN(scal, (n, alpha, x, incx), n, alpha, VECTOR(x));
}

REAL CBLAS(dot)(int n, const REAL *x, int incx, const REAL *y, int incy) {
    REAL result = n > 0 ? NAN : 0;
    if (n > 0 && FAILS(dot, (n, x, incx, y, incy), n, VECTOR(x), VECTOR(y), RESULT))
        return ON_HOST(CBLAS(dot))(n, x, incx, y, incy);
    return result;
}

REAL CBLAS(nrm2)(int n, const REAL *x, int incx) {
    REAL result = n > 0 ? NAN : 0;
    if (n > 0 && FAILS(nrm2, (n, x, incx), n, VECTOR(x), RESULT))
        return ON_HOST(CBLAS(nrm2))(n, x, incx);
    return result;
}

REAL CBLAS(asum)(int n, const REAL *x, int incx) {
    REAL result = n > 0 && incx > 0 ? NAN : 0;
    if (n > 0 && incx > 0 && FAILS(asum, (n, x, incx), n, VECTOR(x), RESULT))
        return ON_HOST(CBLAS(asum))(n, x, incx);
    return result;
}

CBLAS_INDEX CBLAS_IAMAX(int n, const REAL *x, int incx) {
    uint32_t result = 0;
    if (n > 0 && incx > 0 && FAILS(iamax, (n, x, incx), n, VECTOR(x), RESULT))
        return ON_HOST(CBLAS_IAMAX)(n, x, incx);
    return result;
}

static REAL narrowed(double value) {
    return (REAL)value; /* NOLINT(readability-redundant-casting) */
}

void CBLAS(rotg)(REAL *a, REAL *b, REAL *c, REAL *s) {
    double wide[4] = {*a, *b};
    weft_blas_rotg(&wide[0], &wide[1], &wide[2], &wide[3]);
    *a = narrowed(wide[0]);
    *b = narrowed(wide[1]);
    *c = narrowed(wide[2]);
    *s = narrowed(wide[3]);
}

/* The entries of param that its form leaves out stay as they were. */
void CBLAS(rotmg)(REAL *d1, REAL *d2, REAL *x1, REAL y1, REAL *param) {
    double wide[] = {*d1, *d2, *x1};
    double wide_param[] = {0, param[1], param[2], param[3], param[4]};
    weft_blas_rotmg(&wide[0], &wide[1], &wide[2], y1, wide_param);
    *d1 = narrowed(wide[0]);
    *d2 = narrowed(wide[1]);
    *x1 = narrowed(wide[2]);
    for (size_t i = 0; i < WF_COUNT(wide_param); i++)
        param[i] = narrowed(wide_param[i]);
}

/* Level 2. */

void CBLAS(gemv)(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans, int m, int n, REAL alpha,
                 const REAL *a, int lda, const REAL *x, int incx, REAL beta, REAL *y, int incy) {
    RUN(gemv, (layout, trans, m, n, alpha, a, lda, x, incx, beta, y, incy), (weft_layout)layout,
        (weft_trans)trans, m, n, alpha, MATRIX(a), VECTOR(x), beta, VECTOR(y));
}

void CBLAS(gbmv)(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans, int m, int n, int kl, int ku,
                 REAL alpha, const REAL *a, int lda, const REAL *x, int incx, REAL beta, REAL *y,
                 int incy) {
    RUN(gbmv, (layout, trans, m, n, kl, ku, alpha, a, lda, x, incx, beta, y, incy),
        (weft_layout)layout, (weft_trans)trans, m, n, kl, ku, alpha, MATRIX(a), VECTOR(x), beta,
        VECTOR(y));
}

void CBLAS(symv)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, REAL alpha, const REAL *a, int lda,
                 const REAL *x, int incx, REAL beta, REAL *y, int incy) {
    RUN(symv, (layout, uplo, n, alpha, a, lda, x, incx, beta, y, incy), (weft_layout)layout,
        (weft_uplo)uplo, n, alpha, MATRIX(a), VECTOR(x), beta, VECTOR(y));
}

void CBLAS(sbmv)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, int k, REAL alpha, const REAL *a,
                 int lda, const REAL *x, int incx, REAL beta, REAL *y, int incy) {
    RUN(sbmv, (layout, uplo, n, k, alpha, a, lda, x, incx, beta, y, incy), (weft_layout)layout,
        (weft_uplo)uplo, n, k, alpha, MATRIX(a), VECTOR(x), beta, VECTOR(y));
}

void CBLAS(spmv)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, REAL alpha, const REAL *a,
                 const REAL *x, int incx, REAL beta, REAL *y, int incy) {
    RUN(spmv, (layout, uplo, n, alpha, a, x, incx, beta, y, incy), (weft_layout)layout,
        (weft_uplo)uplo, n, alpha, PACKED(a), VECTOR(x), beta, VECTOR(y));
}

void CBLAS(trmv)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, CBLAS_DIAG diag,
                 int n, const REAL *a, int lda, REAL *x, int incx) {
    RUN(trmv, (layout, uplo, trans, diag, n, a, lda, x, incx), (weft_layout)layout, (weft_uplo)uplo,
        (weft_trans)trans, (weft_diag)diag, n, MATRIX(a), VECTOR(x));
}

void CBLAS(tbmv)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, CBLAS_DIAG diag,
                 int n, int k, const REAL *a, int lda, REAL *x, int incx) {
    RUN(tbmv, (layout, uplo, trans, diag, n, k, a, lda, x, incx), (weft_layout)layout,
        (weft_uplo)uplo, (weft_trans)trans, (weft_diag)diag, n, k, MATRIX(a), VECTOR(x));
}

void CBLAS(tpmv)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, CBLAS_DIAG diag,
                 int n, const REAL *a, REAL *x, int incx) {
    RUN(tpmv, (layout, uplo, trans, diag, n, a, x, incx), (weft_layout)layout, (weft_uplo)uplo,
        (weft_trans)trans, (weft_diag)diag, n, PACKED(a), VECTOR(x));
}

void CBLAS(trsv)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, CBLAS_DIAG diag,
                 int n, const REAL *a, int lda, REAL *x, int incx) {
    RUN(trsv, (layout, uplo, trans, diag, n, a, lda, x, incx), (weft_layout)layout, (weft_uplo)uplo,
        (weft_trans)trans, (weft_diag)diag, n, MATRIX(a), VECTOR(x));
}

void CBLAS(tbsv)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, CBLAS_DIAG diag,
                 int n, int k, const REAL *a, int lda, REAL *x, int incx) {
    RUN(tbsv, (layout, uplo, trans, diag, n, k, a, lda, x, incx), (weft_layout)layout,
        (weft_uplo)uplo, (weft_trans)trans, (weft_diag)diag, n, k, MATRIX(a), VECTOR(x));
}

void CBLAS(tpsv)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, CBLAS_DIAG diag,
                 int n, const REAL *a, REAL *x, int incx) {
    RUN(tpsv, (layout, uplo, trans, diag, n, a, x, incx), (weft_layout)layout, (weft_uplo)uplo,
        (weft_trans)trans, (weft_diag)diag, n, PACKED(a), VECTOR(x));
}

void CBLAS(ger)(CBLAS_LAYOUT layout, int m, int n, REAL alpha, const REAL *x, int incx,
                const REAL *y, int incy, REAL *a, int lda) {
    RUN(ger, (layout, m, n, alpha, x, incx, y, incy, a, lda), (weft_layout)layout, m, n, alpha,
        VECTOR(x), VECTOR(y), MATRIX(a));
}

void CBLAS(syr)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, REAL alpha, const REAL *x, int incx,
                REAL *a, int lda) {
    RUN(syr, (layout, uplo, n, alpha, x, incx, a, lda), (weft_layout)layout, (weft_uplo)uplo, n,
        alpha, VECTOR(x), MATRIX(a));
}

void CBLAS(spr)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, REAL alpha, const REAL *x, int incx,
                REAL *a) {
    RUN(spr, (layout, uplo, n, alpha, x, incx, a), (weft_layout)layout, (weft_uplo)uplo, n, alpha,
        VECTOR(x), PACKED(a));
}

void CBLAS(syr2)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, REAL alpha, const REAL *x, int incx,
                 const REAL *y, int incy, REAL *a, int lda) {
    RUN(syr2, (layout, uplo, n, alpha, x, incx, y, incy, a, lda), (weft_layout)layout,
        (weft_uplo)uplo, n, alpha, VECTOR(x), VECTOR(y), MATRIX(a));
}

void CBLAS(spr2)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, REAL alpha, const REAL *x, int incx,
                 const REAL *y, int incy, REAL *a) {
    RUN(spr2, (layout, uplo, n, alpha, x, incx, y, incy, a), (weft_layout)layout, (weft_uplo)uplo,
        n, alpha, VECTOR(x), VECTOR(y), PACKED(a));
}

/* Level 3. */

void CBLAS(gemm)(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b, int m,
                 int n, int k, REAL alpha, const REAL *a, int lda, const REAL *b, int ldb,
                 REAL beta, REAL *c, int ldc) {
    RUN(gemm, (layout, trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc),
        (weft_layout)layout, (weft_trans)trans_a, (weft_trans)trans_b, m, n, k, alpha, MATRIX(a),
        MATRIX(b), beta, MATRIX(c));
}

void CBLAS(gemm_batch_strided)(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans_a,
                               CBLAS_TRANSPOSE trans_b, int m, int n, int k, REAL alpha,
                               const REAL *a, int lda, int stridea, const REAL *b, int ldb,
                               int strideb, REAL beta, REAL *c, int ldc, int stridec, int batches) {
    bool fails = FAILS(gemm_batched,
                       (layout, trans_a, trans_b, m, n, k, alpha, a, lda, stridea, b, ldb, strideb,
                        beta, c, ldc, stridec, batches),
                       (weft_layout)layout, (weft_trans)trans_a, (weft_trans)trans_b, m, n, k,
                       alpha, BATCH(a), BATCH(b), beta, BATCH(c), batches);
    /* Few other libraries have this routine, or the next. */
    for (int64_t i = 0; i < batches && fails; i++)
        ON_HOST(CBLAS(gemm))(layout, trans_a, trans_b, m, n, k, alpha, a + i * stridea, lda,
                             b + i * strideb, ldb, beta, c + i * stridec, ldc);
}

void CBLAS(gemmtr)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans_a,
                   CBLAS_TRANSPOSE trans_b, int n, int k, REAL alpha, const REAL *a, int lda,
                   const REAL *b, int ldb, REAL beta, REAL *c, int ldc) {
    bool fails =
        FAILS(gemmtr, (layout, uplo, trans_a, trans_b, n, k, alpha, a, lda, b, ldb, beta, c, ldc),
              (weft_layout)layout, (weft_uplo)uplo, (weft_trans)trans_a, (weft_trans)trans_b, n, k,
              alpha, MATRIX(a), MATRIX(b), beta, MATRIX(c));
    bool by_rows = layout == CblasRowMajor;
    int64_t a_step = by_rows == (trans_a == CblasNoTrans) ? lda : 1; /* from row to row */
    int64_t b_step = by_rows == (trans_b == CblasNoTrans) ? 1 : ldb; /* from column to column */
    for (int64_t row = 0; row < n && fails; row++) {
        int64_t first = uplo == CblasUpper ? row : 0, end = uplo == CblasUpper ? n : row + 1;
        ON_HOST(CBLAS(gemm))(layout, trans_a, trans_b, 1, (int)(end - first), k, alpha,
                             a + row * a_step, lda, b + first * b_step, ldb, beta,
                             c + (by_rows ? row * ldc + first : first * ldc + row), ldc);
    }
}

void CBLAS(symm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, int m, int n, REAL alpha,
                 const REAL *a, int lda, const REAL *b, int ldb, REAL beta, REAL *c, int ldc) {
    RUN(symm, (layout, side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc), (weft_layout)layout,
        (weft_side)side, (weft_uplo)uplo, m, n, alpha, MATRIX(a), MATRIX(b), beta, MATRIX(c));
}

void CBLAS(syrk)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, int n, int k,
                 REAL alpha, const REAL *a, int lda, REAL beta, REAL *c, int ldc) {
    RUN(syrk, (layout, uplo, trans, n, k, alpha, a, lda, beta, c, ldc), (weft_layout)layout,
        (weft_uplo)uplo, (weft_trans)trans, n, k, alpha, MATRIX(a), beta, MATRIX(c));
}

void CBLAS(syr2k)(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, int n, int k,
                  REAL alpha, const REAL *a, int lda, const REAL *b, int ldb, REAL beta, REAL *c,
                  int ldc) {
    RUN(syr2k, (layout, uplo, trans, n, k, alpha, a, lda, b, ldb, beta, c, ldc),
        (weft_layout)layout, (weft_uplo)uplo, (weft_trans)trans, n, k, alpha, MATRIX(a), MATRIX(b),
        beta, MATRIX(c));
}

void CBLAS(trmm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans,
                 CBLAS_DIAG diag, int m, int n, REAL alpha, const REAL *a, int lda, REAL *b,
                 int ldb) {
    RUN(trmm, (layout, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb), (weft_layout)layout,
        (weft_side)side, (weft_uplo)uplo, (weft_trans)trans, (weft_diag)diag, m, n, alpha,
        MATRIX(a), MATRIX(b));
}

void CBLAS(trsm)(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans,
                 CBLAS_DIAG diag, int m, int n, REAL alpha, const REAL *a, int lda, REAL *b,
                 int ldb) {
    RUN(trsm, (layout, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb), (weft_layout)layout,
        (weft_side)side, (weft_uplo)uplo, (weft_trans)trans, (weft_diag)diag, m, n, alpha,
        MATRIX(a), MATRIX(b));
}
