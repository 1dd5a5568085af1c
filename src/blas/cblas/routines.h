/* Every routine, once. A file defines a type of number and includes this, and entries.h makes each
 * row a function of CBLAS and one of Fortran, with 32-bit and with 64-bit integers.
 *
 * A signature lists _(kind, name) for each parameter of CBLAS. The name is a field of wf_request.
 */
#include "blas/cblas/entries.h"

/* clang-format off */
#define VECTOR(_, use, x) _(use, x) _(INT, inc##x)
#define MATRIX(_, use, a) _(use, a) _(INT, ld##a)
#define PACKED(_, use, a) _(use, a)
#define BATCH(_, use, a) MATRIX(_, use, a) _(INT, stride##a)
#define ALPHA(_) _(SCALAR, alpha)
#define BETA(_) _(SCALAR, beta)
#define TRIANGLE(_) _(LAYOUT, layout) _(UPLO, uplo)

/* ---- Level 1 ---- */

#define ONE(_) _(INT, n) VECTOR(_, IN, x)
#define DOT(_) ONE(_) VECTOR(_, IN, y)
#define COPY(_) ONE(_) VECTOR(_, OUT, y)
#define SWAP(_) _(INT, n) VECTOR(_, OUT, x) VECTOR(_, OUT, y)
#define AXPY(_) _(INT, n) ALPHA(_) VECTOR(_, IN, x) VECTOR(_, OUT, y)
#define SCAL(_) _(INT, n) ALPHA(_) VECTOR(_, OUT, x)
#define ROT(_) SWAP(_) _(REAL, alpha) _(REAL, beta)
#define ROTG(_) _(OUT, a) _(OUT, b) _(REAL_OUT, c) _(OUT, s)

ROUTINE(WF_AXPY, NAME(axpy), AXPY)
ROUTINE(WF_COPY, NAME(copy), COPY)
ROUTINE(WF_SWAP, NAME(swap), SWAP)
ROUTINE(WF_SCAL, NAME(scal), SCAL)
ROUTINE(WF_ROTG, NAME(rotg), ROTG)
ROUTINE(WF_ROT, WITH_REAL_FACTORS(rot), ROT)
FUNCTION(REAL_TYPE, WF_NRM2, WITH_REAL_RESULT(nrm2), ONE)
FUNCTION(REAL_TYPE, WF_ASUM, WITH_REAL_RESULT(asum), ONE)
INDEX_FUNCTION(WF_IAMAX, JOIN(i, NAME(amax)), ONE)

#if IS_COMPLEX
#define REAL_SCAL(_) _(INT, n) _(REAL, alpha) VECTOR(_, OUT, x)
#define DOT_SUB(_) DOT(_) _(OUT, result)
/* Intel's Fortran passes a place for the result first. With one more, all reach the host's BLAS. */
#define FORTRAN_DOT(_) DOT(_) _(IN, param)

ROUTINE(WF_SCAL, WITH_REAL_FACTORS(scal), REAL_SCAL)
CBLAS(NOTHING, void, void, WF_DOT, NAME(dotu_sub), DOT_SUB, NEVER_LARGE)
CBLAS(NOTHING, void, void, WF_DOTC, NAME(dotc_sub), DOT_SUB, NEVER_LARGE)
FORTRAN(VALUE, NUMBER_TYPE, NUMBER_TYPE, WF_DOT, NAME(dotu), FORTRAN_DOT, NEVER_LARGE)
FORTRAN(VALUE, NUMBER_TYPE, NUMBER_TYPE, WF_DOTC, NAME(dotc), FORTRAN_DOT, NEVER_LARGE)
#else
#define ROTM(_) SWAP(_) _(IN, param)
#define ROTMG(_) _(OUT, d1) _(OUT, d2) _(OUT, x) _(REAL, alpha) _(OUT, param)

FUNCTION(REAL_TYPE, WF_DOT, NAME(dot), DOT)
ROUTINE(WF_ROTM, NAME(rotm), ROTM)
ROUTINE(WF_ROTMG, NAME(rotmg), ROTMG)
#endif

/* ---- Level 2 ---- */

#define TIMES_X(_, stored) ALPHA(_) stored(_, IN, a) VECTOR(_, IN, x) BETA(_) VECTOR(_, OUT, y)
#define GENERAL(_) _(LAYOUT, layout) _(TRANS, trans) _(INT, m) _(INT, n)
#define GEMV(_) GENERAL(_) TIMES_X(_, MATRIX)
#define GBMV(_) GENERAL(_) _(INT, kl) _(INT, ku) TIMES_X(_, MATRIX)
#define HEMV(_) TRIANGLE(_) _(INT, n) TIMES_X(_, MATRIX)
#define HBMV(_) TRIANGLE(_) _(INT, n) _(INT, k) TIMES_X(_, MATRIX)
#define HPMV(_) TRIANGLE(_) _(INT, n) TIMES_X(_, PACKED)

#define TRIANGULAR(_) TRIANGLE(_) _(TRANS, trans) _(DIAG, diag) _(INT, n)
#define TRMV(_) TRIANGULAR(_) MATRIX(_, IN, a) VECTOR(_, OUT, x)
#define TBMV(_) TRIANGULAR(_) _(INT, k) MATRIX(_, IN, a) VECTOR(_, OUT, x)
#define TPMV(_) TRIANGULAR(_) PACKED(_, IN, a) VECTOR(_, OUT, x)

#define RANK_1(_) _(INT, n) _(REAL, alpha) VECTOR(_, IN, x)
#define RANK_2(_) _(INT, n) ALPHA(_) VECTOR(_, IN, x) VECTOR(_, IN, y)
#define GER(_) _(LAYOUT, layout) _(INT, m) RANK_2(_) MATRIX(_, OUT, a)
#define HER(_) TRIANGLE(_) RANK_1(_) MATRIX(_, OUT, a)
#define HPR(_) TRIANGLE(_) RANK_1(_) PACKED(_, OUT, a)
#define HER2(_) TRIANGLE(_) RANK_2(_) MATRIX(_, OUT, a)
#define HPR2(_) TRIANGLE(_) RANK_2(_) PACKED(_, OUT, a)

ROUTINE(WF_GEMV, NAME(gemv), GEMV)
ROUTINE(WF_GBMV, NAME(gbmv), GBMV)
ROUTINE(WF_HEMV, EITHER(symv, hemv), HEMV)
ROUTINE(WF_HBMV, EITHER(sbmv, hbmv), HBMV)
ROUTINE(WF_HPMV, EITHER(spmv, hpmv), HPMV)
ROUTINE(WF_TRMV, NAME(trmv), TRMV)
ROUTINE(WF_TBMV, NAME(tbmv), TBMV)
ROUTINE(WF_TPMV, NAME(tpmv), TPMV)
ROUTINE(WF_TRSV, NAME(trsv), TRMV)
ROUTINE(WF_TBSV, NAME(tbsv), TBMV)
ROUTINE(WF_TPSV, NAME(tpsv), TPMV)
ROUTINE(WF_GERU, EITHER(ger, geru), GER)
ROUTINE(WF_HER, EITHER(syr, her), HER)
ROUTINE(WF_HPR, EITHER(spr, hpr), HPR)
ROUTINE(WF_HER2, EITHER(syr2, her2), HER2)
ROUTINE(WF_HPR2, EITHER(spr2, hpr2), HPR2)
#if IS_COMPLEX
ROUTINE(WF_GERC, NAME(gerc), GER)
#endif

/* ---- Level 3. The last of a row is a bound on the multiply-adds. ---- */

#define TIMES_B(_, stored) ALPHA(_) stored(_, IN, a) stored(_, IN, b) BETA(_) stored(_, OUT, c)
#define BOTH_TRANS(_) _(TRANS, trans_a) _(TRANS, trans_b)
#define PRODUCT(_) _(LAYOUT, layout) BOTH_TRANS(_) _(INT, m) _(INT, n) _(INT, k)
#define GEMM(_) PRODUCT(_) TIMES_B(_, MATRIX)
#define GEMM_BATCH(_) PRODUCT(_) TIMES_B(_, BATCH) _(INT, batches)
#define GEMMTR(_) TRIANGLE(_) BOTH_TRANS(_) _(INT, n) _(INT, k) TIMES_B(_, MATRIX)

#define SIDED(_) _(LAYOUT, layout) _(SIDE, side) _(UPLO, uplo)
#define SYMM(_) SIDED(_) _(INT, m) _(INT, n) TIMES_B(_, MATRIX)
#define TRMM(_) SIDED(_) _(TRANS, trans) _(DIAG, diag) _(INT, m) _(INT, n) \
    ALPHA(_) MATRIX(_, IN, a) MATRIX(_, OUT, b)

#define RANK_K(_) TRIANGLE(_) _(TRANS, trans) _(INT, n) _(INT, k)
#define SYRK(_) RANK_K(_) ALPHA(_) MATRIX(_, IN, a) BETA(_) MATRIX(_, OUT, c)
#define HERK(_) RANK_K(_) _(REAL, alpha) MATRIX(_, IN, a) _(REAL, beta) MATRIX(_, OUT, c)
#define SYR2K(_) RANK_K(_) TIMES_B(_, MATRIX)
#define HER2K(_) RANK_K(_) ALPHA(_) MATRIX(_, IN, a) MATRIX(_, IN, b) _(REAL, beta) MATRIX(_, OUT, c)

#define MNK(size) (size(m) * size(n) * size(k))
#define BATCHES_MNK(size) (size(batches) * MNK(size))
#define NNK(size) (size(n) * size(n) * size(k))
#define EITHER_SIDE(size) (size(m) * size(n) * (size(m) + size(n)))

LEVEL_3(WF_GEMM, NAME(gemm), GEMM, MNK)
LEVEL_3(WF_SYMM, NAME(symm), SYMM, EITHER_SIDE)
LEVEL_3(WF_SYRK, NAME(syrk), SYRK, NNK)
LEVEL_3(WF_SYR2K, NAME(syr2k), SYR2K, NNK)
LEVEL_3(WF_TRMM, NAME(trmm), TRMM, EITHER_SIDE)
LEVEL_3(WF_TRSM, NAME(trsm), TRMM, EITHER_SIDE)
#if IS_COMPLEX
LEVEL_3(WF_HEMM, NAME(hemm), SYMM, EITHER_SIDE)
LEVEL_3(WF_HERK, NAME(herk), HERK, NNK)
LEVEL_3(WF_HER2K, NAME(her2k), HER2K, NNK)
#endif
CBLAS(NOTHING, void, void, WF_GEMM_BATCHED, NAME(gemm_batch_strided), GEMM_BATCH, BATCHES_MNK)
CBLAS(NOTHING, void, void, WF_GEMMTR, NAME(gemmtr), GEMMTR, NNK)
FORTRAN(NOTHING, void, void, WF_GEMMTR, NAME(gemmtr), GEMMTR, NNK)
/* clang-format on */
