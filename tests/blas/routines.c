/* Each routine, called with a trial's arguments in Weft and in OpenBLAS. */
#include <stdlib.h>

#include "blas/trial.h"

/* An operand as CBLAS takes it. */
#define V(x) (x).theirs, (x).increment
#define M(a) (a).theirs, (a).leading

static void axpy(trial *t) {
    vector x = new_vector(t, t->n);
    vector y = new_vector(t, t->n);
    assert_ok(weft_blas_axpy(t->blas, t->n, t->alpha, x.ours, y.ours));
    THEIRS(cblas_daxpy)(t->n, t->alpha, V(x), V(y));
}

static void copy(trial *t) {
    vector x = new_vector(t, t->n);
    vector y = new_vector(t, t->n);
    assert_ok(weft_blas_copy(t->blas, t->n, x.ours, y.ours));
    THEIRS(cblas_dcopy)(t->n, V(x), V(y));
}

static void swap(trial *t) {
    vector x = new_vector(t, t->n);
    vector y = new_vector(t, t->n);
    assert_ok(weft_blas_swap(t->blas, t->n, x.ours, y.ours));
    THEIRS(cblas_dswap)(t->n, V(x), V(y));
}

static void rot(trial *t) {
    vector x = new_vector(t, t->n);
    vector y = new_vector(t, t->n);
    assert_ok(weft_blas_rot(t->blas, t->n, x.ours, y.ours, t->alpha, t->beta));
    THEIRS(cblas_drot)(t->n, V(x), V(y), t->alpha, t->beta);
}

/* CBLAS ignores a lone vector with a negative increment. The order makes no difference here. */
#define FORWARD(x) (x).theirs, abs((x).increment)

static void scal(trial *t) {
    vector x = new_vector(t, t->n);
    assert_ok(weft_blas_scal(t->blas, t->n, t->alpha, x.ours));
    THEIRS(cblas_dscal)(t->n, t->alpha, FORWARD(x));
}

static void axpby(trial *t) {
    vector x = new_vector(t, t->n);
    vector y = new_vector(t, t->n);
    array *numbers = ARRAY(t->bench, 3, 7);
    weft_ratio alpha = {t->alpha, {numbers->buffer, 0}, {numbers->buffer, 1}};
    weft_ratio beta = {t->beta, .over = {numbers->buffer, 0}};
    assert_ok(weft_blas_axpby(t->blas, t->n, alpha, x.ours, beta, y.ours));
    THEIRS(cblas_dscal)(t->n, t->beta / 3, FORWARD(y));
    THEIRS(cblas_daxpy)(t->n, t->alpha * 3 / 7, V(x), V(y));
}

static void rotm(trial *t) {
    vector x = new_vector(t, t->n);
    vector y = new_vector(t, t->n);
    const double param[] = {t->m % 4 - 2, 0.5, -1.25, 0.75, 2};
    assert_ok(weft_blas_rotm(t->blas, t->n, x.ours, y.ours, param));
    THEIRS(cblas_drotm)(t->n, V(x), V(y), param);
}

static void dot(trial *t) {
    vector x = new_vector(t, t->n);
    vector y = new_vector(t, t->n);
    vector sum = new_vector(t, 1);
    assert_ok(weft_blas_dot(t->blas, t->n, x.ours, y.ours, sum.ours));
    *sum.theirs = THEIRS(cblas_ddot)(t->n, V(x), V(y));
}

static void asum(trial *t) {
    vector x = new_vector(t, t->n);
    vector sum = new_vector(t, 1);
    assert_ok(weft_blas_asum(t->blas, t->n, x.ours, sum.ours));
    *sum.theirs = THEIRS(cblas_dasum)(t->n, FORWARD(x));
}

static void nrm2(trial *t) {
    vector x = new_vector(t, t->n);
    vector norm = new_vector(t, 1);
    assert_ok(weft_blas_nrm2(t->blas, t->n, x.ours, norm.ours));
    *norm.theirs = THEIRS(cblas_dnrm2)(t->n, FORWARD(x));
}

static void iamax(trial *t) {
    vector x = new_vector(t, t->n);
    weft_buffer *result;
    uint32_t index;
    assert_ok(weft_buffer_create(t->bench->device, 2 * sizeof index, &result));
    x.ours.increment = abs(x.increment);
    assert_ok(weft_blas_iamax(t->blas, t->n, x.ours, (weft_vector){result, 1}));
    assert_ok(weft_buffer_read(result, sizeof index, &index, sizeof index));
    weft_buffer_destroy(result);
    assert_int_equal(index, THEIRS(cblas_idamax)(t->n, FORWARD(x)));
}

static void gemv(trial *t) {
    matrix a = new_matrix(t, GENERAL, t->m, t->n);
    vector x = new_vector(t, t->trans == WEFT_NO_TRANS ? t->n : t->m);
    vector y = new_vector(t, t->trans == WEFT_NO_TRANS ? t->m : t->n);
    assert_ok(weft_blas_gemv(t->blas, t->layout, t->trans, t->m, t->n, t->alpha, a.ours, x.ours,
                             t->beta, y.ours));
    THEIRS(cblas_dgemv)(t->layout, t->trans, t->m, t->n, t->alpha, M(a), V(x), t->beta, V(y));
}

static void gbmv(trial *t) {
    int ku = t->k / 3;
    matrix a = new_band(t, GENERAL, t->m, t->n, t->k, ku);
    vector x = new_vector(t, t->trans == WEFT_NO_TRANS ? t->n : t->m);
    vector y = new_vector(t, t->trans == WEFT_NO_TRANS ? t->m : t->n);
    assert_ok(weft_blas_gbmv(t->blas, t->layout, t->trans, t->m, t->n, t->k, ku, t->alpha, a.ours,
                             x.ours, t->beta, y.ours));
    THEIRS(cblas_dgbmv)(t->layout, t->trans, t->m, t->n, t->k, ku, t->alpha, M(a), V(x), t->beta,
                        V(y));
}

static void symv(trial *t) {
    matrix a = new_matrix(t, SYMMETRIC, t->n, t->n);
    vector x = new_vector(t, t->n);
    vector y = new_vector(t, t->n);
    assert_ok(weft_blas_symv(t->blas, t->layout, t->uplo, t->n, t->alpha, a.ours, x.ours, t->beta,
                             y.ours));
    THEIRS(cblas_dsymv)(t->layout, t->uplo, t->n, t->alpha, M(a), V(x), t->beta, V(y));
}

static void sbmv(trial *t) {
    matrix a = new_band(t, SYMMETRIC, t->n, t->n, t->k, t->k);
    vector x = new_vector(t, t->n);
    vector y = new_vector(t, t->n);
    assert_ok(weft_blas_sbmv(t->blas, t->layout, t->uplo, t->n, t->k, t->alpha, a.ours, x.ours,
                             t->beta, y.ours));
    THEIRS(cblas_dsbmv)(t->layout, t->uplo, t->n, t->k, t->alpha, M(a), V(x), t->beta, V(y));
}

static void spmv(trial *t) {
    matrix a = new_packed(t, SYMMETRIC, t->n);
    vector x = new_vector(t, t->n);
    vector y = new_vector(t, t->n);
    assert_ok(weft_blas_spmv(t->blas, t->layout, t->uplo, t->n, t->alpha, a.ours, x.ours, t->beta,
                             y.ours));
    THEIRS(cblas_dspmv)(t->layout, t->uplo, t->n, t->alpha, a.theirs, V(x), t->beta, V(y));
}

static void trmv(trial *t) {
    matrix a = new_matrix(t, TRIANGULAR, t->n, t->n);
    vector x = new_vector(t, t->n);
    assert_ok(weft_blas_trmv(t->blas, t->layout, t->uplo, t->trans, t->diag, t->n, a.ours, x.ours));
    THEIRS(cblas_dtrmv)(t->layout, t->uplo, t->trans, t->diag, t->n, M(a), V(x));
}

static void tbmv(trial *t) {
    matrix a = new_band(t, TRIANGULAR, t->n, t->n, t->k, t->k);
    vector x = new_vector(t, t->n);
    assert_ok(
        weft_blas_tbmv(t->blas, t->layout, t->uplo, t->trans, t->diag, t->n, t->k, a.ours, x.ours));
    THEIRS(cblas_dtbmv)(t->layout, t->uplo, t->trans, t->diag, t->n, t->k, M(a), V(x));
}

static void tpmv(trial *t) {
    matrix a = new_packed(t, TRIANGULAR, t->n);
    vector x = new_vector(t, t->n);
    assert_ok(weft_blas_tpmv(t->blas, t->layout, t->uplo, t->trans, t->diag, t->n, a.ours, x.ours));
    THEIRS(cblas_dtpmv)(t->layout, t->uplo, t->trans, t->diag, t->n, a.theirs, V(x));
}

static void trsv(trial *t) {
    matrix a = new_matrix(t, TRIANGULAR, t->n, t->n);
    vector x = new_vector(t, t->n);
    assert_ok(weft_blas_trsv(t->blas, t->layout, t->uplo, t->trans, t->diag, t->n, a.ours, x.ours));
    THEIRS(cblas_dtrsv)(t->layout, t->uplo, t->trans, t->diag, t->n, M(a), V(x));
}

static void tbsv(trial *t) {
    matrix a = new_band(t, TRIANGULAR, t->n, t->n, t->k, t->k);
    vector x = new_vector(t, t->n);
    assert_ok(
        weft_blas_tbsv(t->blas, t->layout, t->uplo, t->trans, t->diag, t->n, t->k, a.ours, x.ours));
    THEIRS(cblas_dtbsv)(t->layout, t->uplo, t->trans, t->diag, t->n, t->k, M(a), V(x));
}

static void tpsv(trial *t) {
    matrix a = new_packed(t, TRIANGULAR, t->n);
    vector x = new_vector(t, t->n);
    assert_ok(weft_blas_tpsv(t->blas, t->layout, t->uplo, t->trans, t->diag, t->n, a.ours, x.ours));
    THEIRS(cblas_dtpsv)(t->layout, t->uplo, t->trans, t->diag, t->n, a.theirs, V(x));
}

static void ger(trial *t) {
    matrix a = new_matrix(t, GENERAL, t->m, t->n);
    vector x = new_vector(t, t->m);
    vector y = new_vector(t, t->n);
    assert_ok(weft_blas_ger(t->blas, t->layout, t->m, t->n, t->alpha, x.ours, y.ours, a.ours));
    THEIRS(cblas_dger)(t->layout, t->m, t->n, t->alpha, V(x), V(y), M(a));
}

static void syr(trial *t) {
    matrix a = new_matrix(t, SYMMETRIC, t->n, t->n);
    vector x = new_vector(t, t->n);
    assert_ok(weft_blas_syr(t->blas, t->layout, t->uplo, t->n, t->alpha, x.ours, a.ours));
    THEIRS(cblas_dsyr)(t->layout, t->uplo, t->n, t->alpha, V(x), M(a));
}

static void spr(trial *t) {
    matrix a = new_packed(t, SYMMETRIC, t->n);
    vector x = new_vector(t, t->n);
    assert_ok(weft_blas_spr(t->blas, t->layout, t->uplo, t->n, t->alpha, x.ours, a.ours));
    THEIRS(cblas_dspr)(t->layout, t->uplo, t->n, t->alpha, V(x), a.theirs);
}

static void syr2(trial *t) {
    matrix a = new_matrix(t, SYMMETRIC, t->n, t->n);
    vector x = new_vector(t, t->n);
    vector y = new_vector(t, t->n);
    assert_ok(weft_blas_syr2(t->blas, t->layout, t->uplo, t->n, t->alpha, x.ours, y.ours, a.ours));
    THEIRS(cblas_dsyr2)(t->layout, t->uplo, t->n, t->alpha, V(x), V(y), M(a));
}

static void spr2(trial *t) {
    matrix a = new_packed(t, SYMMETRIC, t->n);
    vector x = new_vector(t, t->n);
    vector y = new_vector(t, t->n);
    assert_ok(weft_blas_spr2(t->blas, t->layout, t->uplo, t->n, t->alpha, x.ours, y.ours, a.ours));
    THEIRS(cblas_dspr2)(t->layout, t->uplo, t->n, t->alpha, V(x), V(y), a.theirs);
}

static void gemm(trial *t) {
    matrix a = new_batch(t, t->m, t->k, t->trans, 1);
    matrix b = new_batch(t, t->k, t->n, t->trans_b, 1);
    matrix c = new_matrix(t, GENERAL, t->m, t->n);
    assert_ok(weft_blas_gemm(t->blas, t->layout, t->trans, t->trans_b, t->m, t->n, t->k, t->alpha,
                             a.ours, b.ours, t->beta, c.ours));
    THEIRS(cblas_dgemm)(t->layout, t->trans, t->trans_b, t->m, t->n, t->k, t->alpha, M(a), M(b),
                        t->beta, M(c));
}

static void gemm_batched(trial *t) {
    const int batches = 3;
    matrix a = new_batch(t, t->m, t->k, t->trans, batches);
    matrix b = new_batch(t, t->k, t->n, t->trans_b, batches);
    matrix c = new_batch(t, t->m, t->n, WEFT_NO_TRANS, batches);
    if (t->side == WEFT_RIGHT)
        b.ours.batch_stride = b.stride = 0;
    assert_ok(weft_blas_gemm_batched(t->blas, t->layout, t->trans, t->trans_b, t->m, t->n, t->k,
                                     t->alpha, a.ours, b.ours, t->beta, c.ours, batches));
    for (int i = 0; i < batches; i++) {
        THEIRS(cblas_dgemm)(t->layout, t->trans, t->trans_b, t->m, t->n, t->k, t->alpha, M(a), M(b),
                            t->beta, M(c));
        a.theirs += a.stride;
        b.theirs += b.stride;
        c.theirs += c.stride;
    }
}

/* The other triangle is NaN, and stays so through a whole product with beta 1. */
static void gemmtr(trial *t) {
    matrix a = new_batch(t, t->n, t->k, t->trans, 1);
    matrix b = new_batch(t, t->k, t->n, t->trans_b, 1);
    matrix c = new_matrix(t, SYMMETRIC, t->n, t->n);
    assert_ok(weft_blas_gemmtr(t->blas, t->layout, t->uplo, t->trans, t->trans_b, t->n, t->k,
                               t->alpha, a.ours, b.ours, t->beta, c.ours));
    for (int i = 0; i < c.stride; i++)
        c.theirs[i] *= t->beta;
    THEIRS(cblas_dgemm)(t->layout, t->trans, t->trans_b, t->n, t->n, t->k, t->alpha, M(a), M(b), 1,
                        M(c));
}

static int order_of(const trial *t) {
    return t->side == WEFT_LEFT ? t->m : t->n;
}

static void symm(trial *t) {
    matrix a = new_matrix(t, SYMMETRIC, order_of(t), order_of(t));
    matrix b = new_matrix(t, GENERAL, t->m, t->n);
    matrix c = new_matrix(t, GENERAL, t->m, t->n);
    assert_ok(weft_blas_symm(t->blas, t->layout, t->side, t->uplo, t->m, t->n, t->alpha, a.ours,
                             b.ours, t->beta, c.ours));
    THEIRS(cblas_dsymm)(t->layout, t->side, t->uplo, t->m, t->n, t->alpha, M(a), M(b), t->beta,
                        M(c));
}

static void syrk(trial *t) {
    matrix a = new_batch(t, t->n, t->k, t->trans, 1);
    matrix c = new_matrix(t, SYMMETRIC, t->n, t->n);
    assert_ok(weft_blas_syrk(t->blas, t->layout, t->uplo, t->trans, t->n, t->k, t->alpha, a.ours,
                             t->beta, c.ours));
    THEIRS(cblas_dsyrk)(t->layout, t->uplo, t->trans, t->n, t->k, t->alpha, M(a), t->beta, M(c));
}

static void syr2k(trial *t) {
    matrix a = new_batch(t, t->n, t->k, t->trans, 1);
    matrix b = new_batch(t, t->n, t->k, t->trans, 1);
    matrix c = new_matrix(t, SYMMETRIC, t->n, t->n);
    assert_ok(weft_blas_syr2k(t->blas, t->layout, t->uplo, t->trans, t->n, t->k, t->alpha, a.ours,
                              b.ours, t->beta, c.ours));
    THEIRS(cblas_dsyr2k)(t->layout, t->uplo, t->trans, t->n, t->k, t->alpha, M(a), M(b), t->beta,
                         M(c));
}

static void trmm(trial *t) {
    matrix a = new_matrix(t, TRIANGULAR, order_of(t), order_of(t));
    matrix b = new_matrix(t, GENERAL, t->m, t->n);
    assert_ok(weft_blas_trmm(t->blas, t->layout, t->side, t->uplo, t->trans, t->diag, t->m, t->n,
                             t->alpha, a.ours, b.ours));
    THEIRS(cblas_dtrmm)(t->layout, t->side, t->uplo, t->trans, t->diag, t->m, t->n, t->alpha, M(a),
                        M(b));
}

static void trsm(trial *t) {
    matrix a = new_matrix(t, TRIANGULAR, order_of(t), order_of(t));
    matrix b = new_matrix(t, GENERAL, t->m, t->n);
    assert_ok(weft_blas_trsm(t->blas, t->layout, t->side, t->uplo, t->trans, t->diag, t->m, t->n,
                             t->alpha, a.ours, b.ours));
    THEIRS(cblas_dtrsm)(t->layout, t->side, t->uplo, t->trans, t->diag, t->m, t->n, t->alpha, M(a),
                        M(b));
}

const routine routines[] = {
    {"axpy", 1, axpy},
    {"copy", 1, copy},
    {"swap", 1, swap},
    {"rot", 1, rot},
    {"scal", 1, scal},
    {"axpby", 1, axpby},
    {"rotm", 1, rotm},
    {"dot", 1, dot},
    {"asum", 1, asum},
    {"nrm2", 1, nrm2},
    {"iamax", 1, iamax},
    {"gemv", 2, gemv},
    {"gbmv", 2, gbmv},
    {"symv", 2, symv},
    {"sbmv", 2, sbmv},
    {"spmv", 2, spmv},
    {"trmv", 2, trmv},
    {"tbmv", 2, tbmv},
    {"tpmv", 2, tpmv},
    {"trsv", 2, trsv},
    {"tbsv", 2, tbsv},
    {"tpsv", 2, tpsv},
    {"ger", 2, ger},
    {"syr", 2, syr},
    {"spr", 2, spr},
    {"syr2", 2, syr2},
    {"spr2", 2, spr2},
    {"gemm", 3, gemm},
    {"gemm_batched", 3, gemm_batched},
    {"gemmtr", 3, gemmtr},
    {"symm", 3, symm},
    {"syrk", 3, syrk},
    {"syr2k", 3, syr2k},
    {"trmm", 3, trmm},
    {"trsm", 3, trsm},
    {0},
};
