/* The BLAS, levels 1 to 3, on device buffers.
 *
 * A call checks its arguments, queues its work and returns; a call that fails has written nothing.
 * Elements are floats, doubles or pairs of either as on the host, and the handle says which. Each
 * routine has the meaning and the order of arguments of its namesake in CBLAS, except that an array
 * and its increment or leading dimension are one argument, and that sums go to a buffer.
 *
 * As in the reference, an operand whose factor is zero is not read, and nothing is touched but the
 * elements that an operand consists of. Operands may share a buffer, as the blocks of one matrix
 * do, but none may share an element with one that is written.
 *
 * A handle belongs to its device, and so to one thread at a time. rotg and rotmg need neither. */
#ifndef WEFT_BLAS_H
#define WEFT_BLAS_H

#include "weft/device.h"
#include "weft/storage.h"

WEFT_BEGIN_DECLS

typedef struct weft_blas weft_blas;

typedef enum weft_blas_precision {
    WEFT_BLAS_SINGLE,
    WEFT_BLAS_DOUBLE, /* computed in f64 if the device has it, and otherwise as the next */
    /* Doubles in the buffers, computed as pairs of floats: 48 bits, for zero and for magnitudes
     * from 2^-126 to below 2^127. Other values are refused; see weft_blas_wait. */
    WEFT_BLAS_DOUBLE_DOUBLE
} weft_blas_precision;

typedef struct weft_blas_options {
    weft_blas_precision precision;
    bool is_complex; /* an element is a real part and then an imaginary one */
} weft_blas_options;

typedef struct weft_blas_complex {
    double real, imaginary;
} weft_blas_complex;

/* For double-double this tries the device's arithmetic once and waits, and gives
 * WEFT_ERROR_UNSUPPORTED if the driver breaks it. Destroy the handle before its device. */
WEFT_API weft_status weft_blas_create(weft_device *device, const weft_blas_options *options,
                                      weft_blas **blas);

/* NULL is allowed. Calls that are queued still run. */
WEFT_API void weft_blas_destroy(weft_blas *blas);

/* The arithmetic in use: WEFT_BLAS_DOUBLE only if it is the device's own f64. */
WEFT_API weft_blas_precision weft_blas_get_precision(const weft_blas *blas);

/* weft_device_wait. In double-double it gives WEFT_ERROR_LIMIT if, since it was last called, an
 * element or a result was outside the range; each result that depends on one is NaN. */
WEFT_API weft_status weft_blas_wait(weft_blas *blas);

/* Offsets, increments and strides count elements. (weft_vector){buffer} starts at the buffer's
 * start and has no gaps. With a negative increment, `offset` is where the last element is. */
typedef struct weft_vector {
    weft_buffer *buffer;
    int64_t offset;
    int64_t increment; /* 0 means 1 */
} weft_vector;

typedef struct weft_matrix {
    weft_buffer *buffer;
    int64_t offset;
    int64_t leading;      /* the leading dimension; 0 means the least. Packed matrices have none. */
    int64_t batch_stride; /* for weft_blas_gemm_batched alone; 0 repeats one matrix */
} weft_matrix;

/* These have the values of CBLAS, so its constants convert. */
typedef enum weft_layout {
    WEFT_ROW_MAJOR = 101,
    WEFT_COLUMN_MAJOR
} weft_layout;

typedef enum weft_trans {
    WEFT_NO_TRANS = 111,
    WEFT_TRANS,
    WEFT_CONJ_TRANS /* for real numbers, the same as WEFT_TRANS */
} weft_trans;

typedef enum weft_uplo {
    WEFT_UPPER = 121,
    WEFT_LOWER
} weft_uplo;

typedef enum weft_diag {
    WEFT_NON_UNIT = 131,
    WEFT_UNIT
} weft_diag;

typedef enum weft_side {
    WEFT_LEFT = 141,
    WEFT_RIGHT
} weft_side;

/* Level 1. In axpy, axpby, copy and swap, x and y may also be the very same vector. */

/* y += alpha x */
WEFT_API weft_status weft_blas_axpy(weft_blas *blas, int64_t n, double alpha, weft_vector x,
                                    weft_vector y);

/* value * times / over, where `times` and `over` are single elements on the device, such as the
 * results of weft_blas_dot. One with no buffer is 1. If `over` is zero, so is the ratio. */
typedef struct weft_ratio {
    double value;
    weft_vector times, over;
} weft_ratio;

/* y = alpha x + beta y, with factors that the host need not read back. */
WEFT_API weft_status weft_blas_axpby(weft_blas *blas, int64_t n, weft_ratio alpha, weft_vector x,
                                     weft_ratio beta, weft_vector y);

/* x *= alpha */
WEFT_API weft_status weft_blas_scal(weft_blas *blas, int64_t n, double alpha, weft_vector x);

/* y = x, and its exchange. Both move bits, so they take any value in any precision. */
WEFT_API weft_status weft_blas_copy(weft_blas *blas, int64_t n, weft_vector x, weft_vector y);
WEFT_API weft_status weft_blas_swap(weft_blas *blas, int64_t n, weft_vector x, weft_vector y);

/* Each writes one element to `result`: the sum of x y, the sum of |x|, and the Euclidean norm,
 * which neither overflows nor underflows on the way and takes any double in double-double. */
WEFT_API weft_status weft_blas_dot(weft_blas *blas, int64_t n, weft_vector x, weft_vector y,
                                   weft_vector result);
WEFT_API weft_status weft_blas_asum(weft_blas *blas, int64_t n, weft_vector x, weft_vector result);
WEFT_API weft_status weft_blas_nrm2(weft_blas *blas, int64_t n, weft_vector x, weft_vector result);

/* The sum of x y for floats, in the precision of `blas`, which cannot be single. dsdot writes a
 * double; sdsdot adds alpha and writes a float. */
WEFT_API weft_status weft_blas_dsdot(weft_blas *blas, int64_t n, weft_vector x, weft_vector y,
                                     weft_vector result);
WEFT_API weft_status weft_blas_sdsdot(weft_blas *blas, int64_t n, float alpha, weft_vector x,
                                      weft_vector y, weft_vector result);

/* Writes a uint32_t, the index from 0 of the first element of the greatest magnitude. The offset of
 * `result` counts uint32_t. */
WEFT_API weft_status weft_blas_iamax(weft_blas *blas, int64_t n, weft_vector x, weft_vector result);

/* (x, y) = (c x + s y, c y - s x), and the modified rotation that `param` describes. */
WEFT_API weft_status weft_blas_rot(weft_blas *blas, int64_t n, weft_vector x, weft_vector y,
                                   double c, double s);
WEFT_API weft_status weft_blas_rotm(weft_blas *blas, int64_t n, weft_vector x, weft_vector y,
                                    const double param[5]);

/* These find such rotations, for a few numbers on the host. */
WEFT_API weft_status weft_blas_rotg(double *a, double *b, double *c, double *s);
WEFT_API weft_status weft_blas_rotmg(double *d1, double *d2, double *x1, double y1,
                                     double param[5]);

/* Level 2. After g, s or t for general, symmetric or triangular, b is banded and p is packed. */

/* y = alpha op(a) x + beta y */
WEFT_API weft_status weft_blas_gemv(weft_blas *blas, weft_layout layout, weft_trans trans,
                                    int64_t m, int64_t n, double alpha, weft_matrix a,
                                    weft_vector x, double beta, weft_vector y);
WEFT_API weft_status weft_blas_gbmv(weft_blas *blas, weft_layout layout, weft_trans trans,
                                    int64_t m, int64_t n, int64_t kl, int64_t ku, double alpha,
                                    weft_matrix a, weft_vector x, double beta, weft_vector y);
WEFT_API weft_status weft_blas_symv(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                                    double alpha, weft_matrix a, weft_vector x, double beta,
                                    weft_vector y);
WEFT_API weft_status weft_blas_sbmv(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                                    int64_t k, double alpha, weft_matrix a, weft_vector x,
                                    double beta, weft_vector y);
WEFT_API weft_status weft_blas_spmv(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                                    double alpha, weft_matrix a, weft_vector x, double beta,
                                    weft_vector y);

/* x = op(a) x */
WEFT_API weft_status weft_blas_trmv(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                    weft_trans trans, weft_diag diag, int64_t n, weft_matrix a,
                                    weft_vector x);
WEFT_API weft_status weft_blas_tbmv(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                    weft_trans trans, weft_diag diag, int64_t n, int64_t k,
                                    weft_matrix a, weft_vector x);
WEFT_API weft_status weft_blas_tpmv(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                    weft_trans trans, weft_diag diag, int64_t n, weft_matrix a,
                                    weft_vector x);

/* x = op(a)^-1 x, with no test for a singular matrix */
WEFT_API weft_status weft_blas_trsv(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                    weft_trans trans, weft_diag diag, int64_t n, weft_matrix a,
                                    weft_vector x);
WEFT_API weft_status weft_blas_tbsv(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                    weft_trans trans, weft_diag diag, int64_t n, int64_t k,
                                    weft_matrix a, weft_vector x);
WEFT_API weft_status weft_blas_tpsv(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                    weft_trans trans, weft_diag diag, int64_t n, weft_matrix a,
                                    weft_vector x);

/* a += alpha x y' */
WEFT_API weft_status weft_blas_ger(weft_blas *blas, weft_layout layout, int64_t m, int64_t n,
                                   double alpha, weft_vector x, weft_vector y, weft_matrix a);

/* a += alpha x x' */
WEFT_API weft_status weft_blas_syr(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                                   double alpha, weft_vector x, weft_matrix a);
WEFT_API weft_status weft_blas_spr(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                                   double alpha, weft_vector x, weft_matrix a);

/* a += alpha (x y' + y x') */
WEFT_API weft_status weft_blas_syr2(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                                    double alpha, weft_vector x, weft_vector y, weft_matrix a);
WEFT_API weft_status weft_blas_spr2(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                                    double alpha, weft_vector x, weft_vector y, weft_matrix a);

/* Level 3. */

/* c = alpha op(a) op(b) + beta c: once, for a batch of matrices, and for one triangle of c. */
WEFT_API weft_status weft_blas_gemm(weft_blas *blas, weft_layout layout, weft_trans trans_a,
                                    weft_trans trans_b, int64_t m, int64_t n, int64_t k,
                                    double alpha, weft_matrix a, weft_matrix b, double beta,
                                    weft_matrix c);
WEFT_API weft_status weft_blas_gemm_batched(weft_blas *blas, weft_layout layout, weft_trans trans_a,
                                            weft_trans trans_b, int64_t m, int64_t n, int64_t k,
                                            double alpha, weft_matrix a, weft_matrix b, double beta,
                                            weft_matrix c, int64_t batches);
WEFT_API weft_status weft_blas_gemmtr(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                      weft_trans trans_a, weft_trans trans_b, int64_t n, int64_t k,
                                      double alpha, weft_matrix a, weft_matrix b, double beta,
                                      weft_matrix c);

/* c = alpha a b + beta c, or alpha b a + beta c from the right, with a symmetric */
WEFT_API weft_status weft_blas_symm(weft_blas *blas, weft_layout layout, weft_side side,
                                    weft_uplo uplo, int64_t m, int64_t n, double alpha,
                                    weft_matrix a, weft_matrix b, double beta, weft_matrix c);

/* One triangle of c = alpha op(a) op(a)' + beta c, and of alpha (op(a) op(b)' + op(b) op(a)') +
 * beta c */
WEFT_API weft_status weft_blas_syrk(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                    weft_trans trans, int64_t n, int64_t k, double alpha,
                                    weft_matrix a, double beta, weft_matrix c);
WEFT_API weft_status weft_blas_syr2k(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                     weft_trans trans, int64_t n, int64_t k, double alpha,
                                     weft_matrix a, weft_matrix b, double beta, weft_matrix c);

/* b = alpha op(a) b and b = alpha op(a)^-1 b, or the same from the right, with a triangular */
WEFT_API weft_status weft_blas_trmm(weft_blas *blas, weft_layout layout, weft_side side,
                                    weft_uplo uplo, weft_trans trans, weft_diag diag, int64_t m,
                                    int64_t n, double alpha, weft_matrix a, weft_matrix b);
WEFT_API weft_status weft_blas_trsm(weft_blas *blas, weft_layout layout, weft_side side,
                                    weft_uplo uplo, weft_trans trans, weft_diag diag, int64_t m,
                                    int64_t n, double alpha, weft_matrix a, weft_matrix b);

/* gemm_batched on 16-bit numbers, with a handle for single precision. a and b hold `operands`, f16
 * or bf16. Products are summed in f32, on tensor cores where the device has them for that type. c
 * holds `sums`, which is that type or plain f32, in a buffer that holds neither a nor b. */
WEFT_API weft_status weft_blas_gemm_halves(weft_blas *blas, weft_storage_type operands,
                                           weft_storage_type sums, weft_layout layout,
                                           weft_trans trans_a, weft_trans trans_b, int64_t m,
                                           int64_t n, int64_t k, double alpha, weft_matrix a,
                                           weft_matrix b, double beta, weft_matrix c,
                                           int64_t batches);

/* Complex numbers. All routines above but dsdot, sdsdot and gemm_halves take a complex handle, with
 * real factors. dot then conjugates nothing, asum and iamax go by |real| + |imaginary|, and asum
 * and nrm2 write a real number, in which the offset of `result` counts. The routines below take a
 * real handle too, if their factors are real. */

/* Their namesakes above, with complex factors. */
WEFT_API weft_status weft_blas_complex_axpy(weft_blas *blas, int64_t n, weft_blas_complex alpha,
                                            weft_vector x, weft_vector y);
WEFT_API weft_status weft_blas_complex_scal(weft_blas *blas, int64_t n, weft_blas_complex alpha,
                                            weft_vector x);
WEFT_API weft_status weft_blas_complex_gemv(weft_blas *blas, weft_layout layout, weft_trans trans,
                                            int64_t m, int64_t n, weft_blas_complex alpha,
                                            weft_matrix a, weft_vector x, weft_blas_complex beta,
                                            weft_vector y);
WEFT_API weft_status weft_blas_complex_gbmv(weft_blas *blas, weft_layout layout, weft_trans trans,
                                            int64_t m, int64_t n, int64_t kl, int64_t ku,
                                            weft_blas_complex alpha, weft_matrix a, weft_vector x,
                                            weft_blas_complex beta, weft_vector y);
WEFT_API weft_status weft_blas_complex_gemm(weft_blas *blas, weft_layout layout, weft_trans trans_a,
                                            weft_trans trans_b, int64_t m, int64_t n, int64_t k,
                                            weft_blas_complex alpha, weft_matrix a, weft_matrix b,
                                            weft_blas_complex beta, weft_matrix c);
WEFT_API weft_status weft_blas_complex_gemm_batched(weft_blas *blas, weft_layout layout,
                                                    weft_trans trans_a, weft_trans trans_b,
                                                    int64_t m, int64_t n, int64_t k,
                                                    weft_blas_complex alpha, weft_matrix a,
                                                    weft_matrix b, weft_blas_complex beta,
                                                    weft_matrix c, int64_t batches);
WEFT_API weft_status weft_blas_complex_gemmtr(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                              weft_trans trans_a, weft_trans trans_b, int64_t n,
                                              int64_t k, weft_blas_complex alpha, weft_matrix a,
                                              weft_matrix b, weft_blas_complex beta, weft_matrix c);
WEFT_API weft_status weft_blas_complex_symm(weft_blas *blas, weft_layout layout, weft_side side,
                                            weft_uplo uplo, int64_t m, int64_t n,
                                            weft_blas_complex alpha, weft_matrix a, weft_matrix b,
                                            weft_blas_complex beta, weft_matrix c);
WEFT_API weft_status weft_blas_complex_syrk(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                            weft_trans trans, int64_t n, int64_t k,
                                            weft_blas_complex alpha, weft_matrix a,
                                            weft_blas_complex beta, weft_matrix c);
WEFT_API weft_status weft_blas_complex_syr2k(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                             weft_trans trans, int64_t n, int64_t k,
                                             weft_blas_complex alpha, weft_matrix a, weft_matrix b,
                                             weft_blas_complex beta, weft_matrix c);
WEFT_API weft_status weft_blas_complex_trmm(weft_blas *blas, weft_layout layout, weft_side side,
                                            weft_uplo uplo, weft_trans trans, weft_diag diag,
                                            int64_t m, int64_t n, weft_blas_complex alpha,
                                            weft_matrix a, weft_matrix b);
WEFT_API weft_status weft_blas_complex_trsm(weft_blas *blas, weft_layout layout, weft_side side,
                                            weft_uplo uplo, weft_trans trans, weft_diag diag,
                                            int64_t m, int64_t n, weft_blas_complex alpha,
                                            weft_matrix a, weft_matrix b);

/* The sum of x y, as dot gives it, and that of conj(x) y. */
WEFT_API weft_status weft_blas_dotu(weft_blas *blas, int64_t n, weft_vector x, weft_vector y,
                                    weft_vector result);
WEFT_API weft_status weft_blas_dotc(weft_blas *blas, int64_t n, weft_vector x, weft_vector y,
                                    weft_vector result);

/* a += alpha x y', and the same with y conjugated. */
WEFT_API weft_status weft_blas_geru(weft_blas *blas, weft_layout layout, int64_t m, int64_t n,
                                    weft_blas_complex alpha, weft_vector x, weft_vector y,
                                    weft_matrix a);
WEFT_API weft_status weft_blas_gerc(weft_blas *blas, weft_layout layout, int64_t m, int64_t n,
                                    weft_blas_complex alpha, weft_vector x, weft_vector y,
                                    weft_matrix a);

/* As symv, sbmv, spmv, syr, spr, syr2, spr2, symm, syrk and syr2k, for a Hermitian matrix: each
 * transpose is conjugated. The imaginary parts of its diagonal are not read, and are written as 0.
 */
WEFT_API weft_status weft_blas_hemv(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                                    weft_blas_complex alpha, weft_matrix a, weft_vector x,
                                    weft_blas_complex beta, weft_vector y);
WEFT_API weft_status weft_blas_hbmv(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                                    int64_t k, weft_blas_complex alpha, weft_matrix a,
                                    weft_vector x, weft_blas_complex beta, weft_vector y);
WEFT_API weft_status weft_blas_hpmv(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                                    weft_blas_complex alpha, weft_matrix a, weft_vector x,
                                    weft_blas_complex beta, weft_vector y);
WEFT_API weft_status weft_blas_her(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                                   double alpha, weft_vector x, weft_matrix a);
WEFT_API weft_status weft_blas_hpr(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                                   double alpha, weft_vector x, weft_matrix a);
WEFT_API weft_status weft_blas_her2(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                                    weft_blas_complex alpha, weft_vector x, weft_vector y,
                                    weft_matrix a);
WEFT_API weft_status weft_blas_hpr2(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                                    weft_blas_complex alpha, weft_vector x, weft_vector y,
                                    weft_matrix a);
WEFT_API weft_status weft_blas_hemm(weft_blas *blas, weft_layout layout, weft_side side,
                                    weft_uplo uplo, int64_t m, int64_t n, weft_blas_complex alpha,
                                    weft_matrix a, weft_matrix b, weft_blas_complex beta,
                                    weft_matrix c);
WEFT_API weft_status weft_blas_herk(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                    weft_trans trans, int64_t n, int64_t k, double alpha,
                                    weft_matrix a, double beta, weft_matrix c);
WEFT_API weft_status weft_blas_her2k(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                     weft_trans trans, int64_t n, int64_t k,
                                     weft_blas_complex alpha, weft_matrix a, weft_matrix b,
                                     double beta, weft_matrix c);

/* Finds the rotation (c, s) that turns (a, b) into (r, 0), on the host. */
WEFT_API weft_status weft_blas_complex_rotg(weft_blas_complex a, weft_blas_complex b,
                                            weft_blas_complex *r, double *c, weft_blas_complex *s);

WEFT_END_DECLS

#endif
