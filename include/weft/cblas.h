/* libweft_cblas: the real routines of the standard CBLAS, on host memory, computed on the device.
 *
 * Any other cblas.h with 32-bit integers declares them just as well; include one or the other. Each
 * call uploads its operands, waits, and brings back the result. The device opens at the first call,
 * and $WEFT_DEVICE chooses it. A call that it cannot do, as in a child of fork, goes to the BLAS
 * that the program would have used, or else to OpenBLAS.
 *
 * Any number of threads may call at once, from the first call on, and take turns on the one device.
 * They may share what they only read. A call touches no element but its operands' own, so those
 * that they write may interleave, as the columns of a matrix do. cblas_xerbla runs in the thread
 * that failed, with no lock held. */
#ifndef WEFT_CBLAS_H
#define WEFT_CBLAS_H

#include <stddef.h>

#include "weft/status.h"

WEFT_BEGIN_DECLS

#define CBLAS_INDEX size_t
#define CBLAS_ORDER CBLAS_LAYOUT

typedef enum CBLAS_LAYOUT {
    CblasRowMajor = 101,
    CblasColMajor
} CBLAS_LAYOUT;

typedef enum CBLAS_TRANSPOSE {
    CblasNoTrans = 111,
    CblasTrans,
    CblasConjTrans
} CBLAS_TRANSPOSE;

typedef enum CBLAS_UPLO {
    CblasUpper = 121,
    CblasLower
} CBLAS_UPLO;

typedef enum CBLAS_DIAG {
    CblasNonUnit = 131,
    CblasUnit
} CBLAS_DIAG;

typedef enum CBLAS_SIDE {
    CblasLeft = 141,
    CblasRight
} CBLAS_SIDE;

/* A routine with a bad argument calls this, changes no array, and returns; a sum is then NaN.
 * `position` counts that argument from 1. It is 0 if neither the device nor the host can do a call,
 * and the process then aborts if this returns. The library's own prints a line on standard error.
 * Define yours to do something else. */
WEFT_API void cblas_xerbla(int position, const char *routine, const char *format, ...);

/* The name of the adapter in use, or NULL if there is none. */
WEFT_API const char *weft_cblas_device(void);

/* The bits with which the double routines compute: 53 in f64, 48 in double-double, and 0 if they
 * have no device. */
WEFT_API int weft_cblas_double_bits(void);

/* Level 1. */
WEFT_API void cblas_saxpy(int n, float alpha, const float *x, int incx, float *y, int incy);
WEFT_API void cblas_daxpy(int n, double alpha, const double *x, int incx, double *y, int incy);
WEFT_API void cblas_scopy(int n, const float *x, int incx, float *y, int incy);
WEFT_API void cblas_dcopy(int n, const double *x, int incx, double *y, int incy);
WEFT_API void cblas_sswap(int n, float *x, int incx, float *y, int incy);
WEFT_API void cblas_dswap(int n, double *x, int incx, double *y, int incy);
WEFT_API void cblas_srot(int n, float *x, int incx, float *y, int incy, float c, float s);
WEFT_API void cblas_drot(int n, double *x, int incx, double *y, int incy, double c, double s);
WEFT_API void cblas_srotm(int n, float *x, int incx, float *y, int incy, const float *param);
WEFT_API void cblas_drotm(int n, double *x, int incx, double *y, int incy, const double *param);
WEFT_API void cblas_sscal(int n, float alpha, float *x, int incx);
WEFT_API void cblas_dscal(int n, double alpha, double *x, int incx);
WEFT_API float cblas_sdot(int n, const float *x, int incx, const float *y, int incy);
WEFT_API double cblas_ddot(int n, const double *x, int incx, const double *y, int incy);
WEFT_API float cblas_snrm2(int n, const float *x, int incx);
WEFT_API double cblas_dnrm2(int n, const double *x, int incx);
WEFT_API float cblas_sasum(int n, const float *x, int incx);
WEFT_API double cblas_dasum(int n, const double *x, int incx);
WEFT_API CBLAS_INDEX cblas_isamax(int n, const float *x, int incx);
WEFT_API CBLAS_INDEX cblas_idamax(int n, const double *x, int incx);
WEFT_API void cblas_srotg(float *a, float *b, float *c, float *s);
WEFT_API void cblas_drotg(double *a, double *b, double *c, double *s);
WEFT_API void cblas_srotmg(float *d1, float *d2, float *x1, float y1, float *param);
WEFT_API void cblas_drotmg(double *d1, double *d2, double *x1, double y1, double *param);
WEFT_API float cblas_sdsdot(int n, float alpha, const float *x, int incx, const float *y, int incy);
WEFT_API double cblas_dsdot(int n, const float *x, int incx, const float *y, int incy);

/* Level 2. */
WEFT_API void cblas_sgemv(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans, int m, int n, float alpha,
                          const float *a, int lda, const float *x, int incx, float beta, float *y,
                          int incy);
WEFT_API void cblas_dgemv(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans, int m, int n, double alpha,
                          const double *a, int lda, const double *x, int incx, double beta,
                          double *y, int incy);
WEFT_API void cblas_sgbmv(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans, int m, int n, int kl, int ku,
                          float alpha, const float *a, int lda, const float *x, int incx,
                          float beta, float *y, int incy);
WEFT_API void cblas_dgbmv(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans, int m, int n, int kl, int ku,
                          double alpha, const double *a, int lda, const double *x, int incx,
                          double beta, double *y, int incy);
WEFT_API void cblas_ssymv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, float alpha, const float *a,
                          int lda, const float *x, int incx, float beta, float *y, int incy);
WEFT_API void cblas_dsymv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, double alpha,
                          const double *a, int lda, const double *x, int incx, double beta,
                          double *y, int incy);
WEFT_API void cblas_ssbmv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, int k, float alpha,
                          const float *a, int lda, const float *x, int incx, float beta, float *y,
                          int incy);
WEFT_API void cblas_dsbmv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, int k, double alpha,
                          const double *a, int lda, const double *x, int incx, double beta,
                          double *y, int incy);
WEFT_API void cblas_sspmv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, float alpha, const float *a,
                          const float *x, int incx, float beta, float *y, int incy);
WEFT_API void cblas_dspmv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, double alpha,
                          const double *a, const double *x, int incx, double beta, double *y,
                          int incy);
WEFT_API void cblas_strmv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans,
                          CBLAS_DIAG diag, int n, const float *a, int lda, float *x, int incx);
WEFT_API void cblas_dtrmv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans,
                          CBLAS_DIAG diag, int n, const double *a, int lda, double *x, int incx);
WEFT_API void cblas_stbmv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans,
                          CBLAS_DIAG diag, int n, int k, const float *a, int lda, float *x,
                          int incx);
WEFT_API void cblas_dtbmv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans,
                          CBLAS_DIAG diag, int n, int k, const double *a, int lda, double *x,
                          int incx);
WEFT_API void cblas_stpmv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans,
                          CBLAS_DIAG diag, int n, const float *a, float *x, int incx);
WEFT_API void cblas_dtpmv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans,
                          CBLAS_DIAG diag, int n, const double *a, double *x, int incx);
WEFT_API void cblas_strsv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans,
                          CBLAS_DIAG diag, int n, const float *a, int lda, float *x, int incx);
WEFT_API void cblas_dtrsv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans,
                          CBLAS_DIAG diag, int n, const double *a, int lda, double *x, int incx);
WEFT_API void cblas_stbsv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans,
                          CBLAS_DIAG diag, int n, int k, const float *a, int lda, float *x,
                          int incx);
WEFT_API void cblas_dtbsv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans,
                          CBLAS_DIAG diag, int n, int k, const double *a, int lda, double *x,
                          int incx);
WEFT_API void cblas_stpsv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans,
                          CBLAS_DIAG diag, int n, const float *a, float *x, int incx);
WEFT_API void cblas_dtpsv(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans,
                          CBLAS_DIAG diag, int n, const double *a, double *x, int incx);
WEFT_API void cblas_sger(CBLAS_LAYOUT layout, int m, int n, float alpha, const float *x, int incx,
                         const float *y, int incy, float *a, int lda);
WEFT_API void cblas_dger(CBLAS_LAYOUT layout, int m, int n, double alpha, const double *x, int incx,
                         const double *y, int incy, double *a, int lda);
WEFT_API void cblas_ssyr(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, float alpha, const float *x,
                         int incx, float *a, int lda);
WEFT_API void cblas_dsyr(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, double alpha, const double *x,
                         int incx, double *a, int lda);
WEFT_API void cblas_sspr(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, float alpha, const float *x,
                         int incx, float *a);
WEFT_API void cblas_dspr(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, double alpha, const double *x,
                         int incx, double *a);
WEFT_API void cblas_ssyr2(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, float alpha, const float *x,
                          int incx, const float *y, int incy, float *a, int lda);
WEFT_API void cblas_dsyr2(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, double alpha,
                          const double *x, int incx, const double *y, int incy, double *a, int lda);
WEFT_API void cblas_sspr2(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, float alpha, const float *x,
                          int incx, const float *y, int incy, float *a);
WEFT_API void cblas_dspr2(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, int n, double alpha,
                          const double *x, int incx, const double *y, int incy, double *a);

/* Level 3. */
WEFT_API void cblas_sgemm(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b,
                          int m, int n, int k, float alpha, const float *a, int lda, const float *b,
                          int ldb, float beta, float *c, int ldc);
WEFT_API void cblas_dgemm(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b,
                          int m, int n, int k, double alpha, const double *a, int lda,
                          const double *b, int ldb, double beta, double *c, int ldc);
WEFT_API void cblas_sgemm_batch_strided(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans_a,
                                        CBLAS_TRANSPOSE trans_b, int m, int n, int k, float alpha,
                                        const float *a, int lda, int stridea, const float *b,
                                        int ldb, int strideb, float beta, float *c, int ldc,
                                        int stridec, int batches);
WEFT_API void cblas_dgemm_batch_strided(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans_a,
                                        CBLAS_TRANSPOSE trans_b, int m, int n, int k, double alpha,
                                        const double *a, int lda, int stridea, const double *b,
                                        int ldb, int strideb, double beta, double *c, int ldc,
                                        int stridec, int batches);
WEFT_API void cblas_sgemmtr(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans_a,
                            CBLAS_TRANSPOSE trans_b, int n, int k, float alpha, const float *a,
                            int lda, const float *b, int ldb, float beta, float *c, int ldc);
WEFT_API void cblas_dgemmtr(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans_a,
                            CBLAS_TRANSPOSE trans_b, int n, int k, double alpha, const double *a,
                            int lda, const double *b, int ldb, double beta, double *c, int ldc);
WEFT_API void cblas_ssymm(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, int m, int n,
                          float alpha, const float *a, int lda, const float *b, int ldb, float beta,
                          float *c, int ldc);
WEFT_API void cblas_dsymm(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo, int m, int n,
                          double alpha, const double *a, int lda, const double *b, int ldb,
                          double beta, double *c, int ldc);
WEFT_API void cblas_ssyrk(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, int n, int k,
                          float alpha, const float *a, int lda, float beta, float *c, int ldc);
WEFT_API void cblas_dsyrk(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, int n, int k,
                          double alpha, const double *a, int lda, double beta, double *c, int ldc);
WEFT_API void cblas_ssyr2k(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, int n,
                           int k, float alpha, const float *a, int lda, const float *b, int ldb,
                           float beta, float *c, int ldc);
WEFT_API void cblas_dsyr2k(CBLAS_LAYOUT layout, CBLAS_UPLO uplo, CBLAS_TRANSPOSE trans, int n,
                           int k, double alpha, const double *a, int lda, const double *b, int ldb,
                           double beta, double *c, int ldc);
WEFT_API void cblas_strmm(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo,
                          CBLAS_TRANSPOSE trans, CBLAS_DIAG diag, int m, int n, float alpha,
                          const float *a, int lda, float *b, int ldb);
WEFT_API void cblas_dtrmm(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo,
                          CBLAS_TRANSPOSE trans, CBLAS_DIAG diag, int m, int n, double alpha,
                          const double *a, int lda, double *b, int ldb);
WEFT_API void cblas_strsm(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo,
                          CBLAS_TRANSPOSE trans, CBLAS_DIAG diag, int m, int n, float alpha,
                          const float *a, int lda, float *b, int ldb);
WEFT_API void cblas_dtrsm(CBLAS_LAYOUT layout, CBLAS_SIDE side, CBLAS_UPLO uplo,
                          CBLAS_TRANSPOSE trans, CBLAS_DIAG diag, int m, int n, double alpha,
                          const double *a, int lda, double *b, int ldb);

WEFT_END_DECLS

#endif
