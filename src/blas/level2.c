/* Level 2: a matrix and vectors. Dense, banded and packed forms differ only in how `a` is taken. */
#include "blas/kernels.h"

typedef enum storage {
    DENSE,
    BANDED,
    PACKED
} storage;

/* One triangle of a square matrix, as the arguments give it. */
typedef struct square {
    storage form;
    weft_layout layout;
    weft_uplo uplo;
    int64_t n;
    weft_matrix a;
    int64_t k; /* the diagonals of a band, besides the main one */
    bool hermitian;
} square;

static void take_shape(wf_call *call, const square *self) {
    wf_take_layout(call, self->layout);
    wf_take_upper(call, self->uplo);
}

static void take_sizes(wf_call *call, const square *self) {
    wf_take_size(call, "n", self->n);
    wf_take_size(call, "k", self->k);
}

static wf_array take_triangle(wf_call *call, const square *self) {
    bool upper = self->uplo == WEFT_UPPER;
    if (self->form == PACKED)
        return wf_take_packed(call, "a", self->a, self->n, upper);
    if (self->form == BANDED)
        return wf_take_band(call, "a", self->a, self->n, self->n, upper ? 0 : self->k,
                            upper ? self->k : 0);
    return wf_triangle_of(wf_take_matrix(call, "a", self->a, self->n, self->n, WEFT_NO_TRANS),
                          upper);
}

static weft_status multiply(wf_call *call, wf_scalar alpha, wf_array a, weft_vector x,
                            wf_scalar beta, weft_vector y) {
    alpha = wf_take_scalar(call, "alpha", alpha);
    wf_array from = wf_take_vector(call, "x", x, a.size[WF_COLUMNS]);
    beta = wf_take_scalar(call, "beta", beta);
    wf_array to = wf_take_vector(call, "y", y, a.size[WF_ROWS]);
    /* As in the reference, a matrix with no columns leaves y unscaled. */
    if (wf_is_empty(&a) || (alpha == 0 && beta == 1))
        return wf_end_call(call);
    wf_use_array(call, &a, wf_read_unless_zero(alpha));
    wf_use_array(call, &from, wf_read_unless_zero(alpha));
    if (wf_use_array(call, &to, wf_read_unless_zero(beta) | WF_OUT)) {
        call->kernels->matvec(call, alpha, a, from, beta, to);
        if (a.structure == WF_SYMMETRIC)
            call->kernels->matvec(call, alpha, wf_mirrored(wf_off_diagonal(a), a.hermitian), from,
                                  1, to);
    }
    return wf_end_call(call);
}

/* `band` is NULL for a dense matrix, or else kl and ku. */
static weft_status multiply_general(wf_call call, weft_layout layout, weft_trans trans, int64_t m,
                                    int64_t n, const int64_t *band, wf_scalar alpha, weft_matrix a,
                                    weft_vector x, wf_scalar beta, weft_vector y) {
    wf_take_layout(&call, layout);
    wf_take_trans(&call, "trans", trans);
    wf_take_size(&call, "m", m);
    wf_take_size(&call, "n", n);
    for (int i = 0; i < 2 && band; i++)
        wf_take_size(&call, i == 0 ? "kl" : "ku", band[i]);
    wf_array matrix = band ? wf_take_band(&call, "a", a, m, n, band[0], band[1])
                           : wf_take_matrix(&call, "a", a, m, n, WEFT_NO_TRANS);
    return multiply(&call, alpha, wf_apply_trans(matrix, trans), x, beta, y);
}

weft_status weft_blas_gemv(weft_blas *blas, weft_layout layout, weft_trans trans, int64_t m,
                           int64_t n, double alpha, weft_matrix a, weft_vector x, double beta,
                           weft_vector y) {
    return multiply_general(wf_begin_call(blas, __func__), layout, trans, m, n, NULL, alpha, a, x,
                            beta, y);
}

weft_status weft_blas_complex_gemv(weft_blas *blas, weft_layout layout, weft_trans trans, int64_t m,
                                   int64_t n, weft_blas_complex alpha, weft_matrix a, weft_vector x,
                                   weft_blas_complex beta, weft_vector y) {
    return multiply_general(wf_begin_call(blas, __func__), layout, trans, m, n, NULL,
                            wf_scalar_of(alpha), a, x, wf_scalar_of(beta), y);
}

weft_status weft_blas_gbmv(weft_blas *blas, weft_layout layout, weft_trans trans, int64_t m,
                           int64_t n, int64_t kl, int64_t ku, double alpha, weft_matrix a,
                           weft_vector x, double beta, weft_vector y) {
    return multiply_general(wf_begin_call(blas, __func__), layout, trans, m, n, (int64_t[]){kl, ku},
                            alpha, a, x, beta, y);
}

weft_status weft_blas_complex_gbmv(weft_blas *blas, weft_layout layout, weft_trans trans, int64_t m,
                                   int64_t n, int64_t kl, int64_t ku, weft_blas_complex alpha,
                                   weft_matrix a, weft_vector x, weft_blas_complex beta,
                                   weft_vector y) {
    return multiply_general(wf_begin_call(blas, __func__), layout, trans, m, n, (int64_t[]){kl, ku},
                            wf_scalar_of(alpha), a, x, wf_scalar_of(beta), y);
}

static weft_status multiply_symmetric(wf_call call, square given, wf_scalar alpha, weft_vector x,
                                      wf_scalar beta, weft_vector y) {
    take_shape(&call, &given);
    take_sizes(&call, &given);
    wf_array a = take_triangle(&call, &given);
    a.structure = WF_SYMMETRIC;
    a.hermitian = given.hermitian;
    return multiply(&call, alpha, a, x, beta, y);
}

weft_status weft_blas_symv(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                           double alpha, weft_matrix a, weft_vector x, double beta, weft_vector y) {
    return multiply_symmetric(wf_begin_call(blas, __func__), (square){DENSE, layout, uplo, n, a},
                              alpha, x, beta, y);
}

weft_status weft_blas_hemv(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                           weft_blas_complex alpha, weft_matrix a, weft_vector x,
                           weft_blas_complex beta, weft_vector y) {
    return multiply_symmetric(wf_begin_call(blas, __func__),
                              (square){DENSE, layout, uplo, n, a, .hermitian = true},
                              wf_scalar_of(alpha), x, wf_scalar_of(beta), y);
}

weft_status weft_blas_sbmv(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                           int64_t k, double alpha, weft_matrix a, weft_vector x, double beta,
                           weft_vector y) {
    return multiply_symmetric(wf_begin_call(blas, __func__),
                              (square){BANDED, layout, uplo, n, a, k}, alpha, x, beta, y);
}

weft_status weft_blas_hbmv(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                           int64_t k, weft_blas_complex alpha, weft_matrix a, weft_vector x,
                           weft_blas_complex beta, weft_vector y) {
    return multiply_symmetric(wf_begin_call(blas, __func__),
                              (square){BANDED, layout, uplo, n, a, k, .hermitian = true},
                              wf_scalar_of(alpha), x, wf_scalar_of(beta), y);
}

weft_status weft_blas_spmv(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                           double alpha, weft_matrix a, weft_vector x, double beta, weft_vector y) {
    return multiply_symmetric(wf_begin_call(blas, __func__), (square){PACKED, layout, uplo, n, a},
                              alpha, x, beta, y);
}

weft_status weft_blas_hpmv(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                           weft_blas_complex alpha, weft_matrix a, weft_vector x,
                           weft_blas_complex beta, weft_vector y) {
    return multiply_symmetric(wf_begin_call(blas, __func__),
                              (square){PACKED, layout, uplo, n, a, .hermitian = true},
                              wf_scalar_of(alpha), x, wf_scalar_of(beta), y);
}

/* With a unit diagonal, x itself is the diagonal's share. */
static void multiply_in_place(wf_call *call, wf_array a, wf_array x) {
    bool unit = a.structure == WF_UNIT_TRIANGULAR;
    wf_array old = call->kernels->scratch_copy(call, WF_SCRATCH_OLD, &x, false);
    call->kernels->matvec(call, 1, unit ? wf_off_diagonal(a) : a, old, unit ? 1 : 0, x);
}

static void solve(wf_call *call, wf_array a, wf_array x) {
    call->kernels->solve(call, a, x);
}

static weft_status apply_triangle(wf_call call, void (*apply)(wf_call *, wf_array a, wf_array x),
                                  square given, weft_trans trans, weft_diag diag, weft_vector x) {
    take_shape(&call, &given);
    wf_take_trans(&call, "trans", trans);
    wf_structure structure = wf_take_diag(&call, diag);
    take_sizes(&call, &given);
    wf_array a = take_triangle(&call, &given);
    a.structure = structure;
    wf_array vector = wf_take_vector(&call, "x", x, given.n);
    if (given.n > 0 && wf_use_array(&call, &a, WF_IN) &&
        wf_use_array(&call, &vector, WF_IN | WF_OUT))
        apply(&call, wf_apply_trans(a, trans), vector);
    return wf_end_call(&call);
}

weft_status weft_blas_trmv(weft_blas *blas, weft_layout layout, weft_uplo uplo, weft_trans trans,
                           weft_diag diag, int64_t n, weft_matrix a, weft_vector x) {
    return apply_triangle(wf_begin_call(blas, __func__), multiply_in_place,
                          (square){DENSE, layout, uplo, n, a}, trans, diag, x);
}

weft_status weft_blas_tbmv(weft_blas *blas, weft_layout layout, weft_uplo uplo, weft_trans trans,
                           weft_diag diag, int64_t n, int64_t k, weft_matrix a, weft_vector x) {
    return apply_triangle(wf_begin_call(blas, __func__), multiply_in_place,
                          (square){BANDED, layout, uplo, n, a, k}, trans, diag, x);
}

weft_status weft_blas_tpmv(weft_blas *blas, weft_layout layout, weft_uplo uplo, weft_trans trans,
                           weft_diag diag, int64_t n, weft_matrix a, weft_vector x) {
    return apply_triangle(wf_begin_call(blas, __func__), multiply_in_place,
                          (square){PACKED, layout, uplo, n, a}, trans, diag, x);
}

weft_status weft_blas_trsv(weft_blas *blas, weft_layout layout, weft_uplo uplo, weft_trans trans,
                           weft_diag diag, int64_t n, weft_matrix a, weft_vector x) {
    return apply_triangle(wf_begin_call(blas, __func__), solve, (square){DENSE, layout, uplo, n, a},
                          trans, diag, x);
}

weft_status weft_blas_tbsv(weft_blas *blas, weft_layout layout, weft_uplo uplo, weft_trans trans,
                           weft_diag diag, int64_t n, int64_t k, weft_matrix a, weft_vector x) {
    return apply_triangle(wf_begin_call(blas, __func__), solve,
                          (square){BANDED, layout, uplo, n, a, k}, trans, diag, x);
}

weft_status weft_blas_tpsv(weft_blas *blas, weft_layout layout, weft_uplo uplo, weft_trans trans,
                           weft_diag diag, int64_t n, weft_matrix a, weft_vector x) {
    return apply_triangle(wf_begin_call(blas, __func__), solve,
                          (square){PACKED, layout, uplo, n, a}, trans, diag, x);
}

/* a += alpha x y', where y is conjugated if `conjugates`. With no y, it is x. */
static weft_status update(wf_call *call, wf_scalar alpha, wf_array *x, wf_array *y, bool conjugates,
                          bool mirrored, wf_array a) {
    alpha = wf_take_scalar(call, "alpha", alpha);
    if (alpha != 0 && !wf_is_empty(&a) && wf_use_array(call, x, WF_IN) &&
        (!y || wf_use_array(call, y, WF_IN)) && wf_use_array(call, &a, WF_IN | WF_OUT)) {
        wf_array right = y ? *y : *x;
        right.conjugated = conjugates;
        call->kernels->outer_product(call, alpha, x, &right, mirrored, &a);
    }
    return wf_end_call(call);
}

static weft_status update_general(wf_call call, bool conjugates, weft_layout layout, int64_t m,
                                  int64_t n, wf_scalar alpha, weft_vector x, weft_vector y,
                                  weft_matrix a) {
    wf_take_layout(&call, layout);
    wf_take_size(&call, "m", m);
    wf_take_size(&call, "n", n);
    wf_array left = wf_take_vector(&call, "x", x, m);
    wf_array right = wf_take_vector(&call, "y", y, n);
    return update(&call, alpha, &left, &right, conjugates, false,
                  wf_take_matrix(&call, "a", a, m, n, WEFT_NO_TRANS));
}

weft_status weft_blas_ger(weft_blas *blas, weft_layout layout, int64_t m, int64_t n, double alpha,
                          weft_vector x, weft_vector y, weft_matrix a) {
    return update_general(wf_begin_call(blas, __func__), false, layout, m, n, alpha, x, y, a);
}

weft_status weft_blas_geru(weft_blas *blas, weft_layout layout, int64_t m, int64_t n,
                           weft_blas_complex alpha, weft_vector x, weft_vector y, weft_matrix a) {
    return update_general(wf_begin_call(blas, __func__), false, layout, m, n, wf_scalar_of(alpha),
                          x, y, a);
}

weft_status weft_blas_gerc(weft_blas *blas, weft_layout layout, int64_t m, int64_t n,
                           weft_blas_complex alpha, weft_vector x, weft_vector y, weft_matrix a) {
    return update_general(wf_begin_call(blas, __func__), true, layout, m, n, wf_scalar_of(alpha), x,
                          y, a);
}

static weft_status update_symmetric(wf_call call, square given, wf_scalar alpha, weft_vector x,
                                    const weft_vector *y) {
    take_shape(&call, &given);
    take_sizes(&call, &given);
    wf_array left = wf_take_vector(&call, "x", x, given.n);
    wf_array right = y ? wf_take_vector(&call, "y", *y, given.n) : left;
    wf_array a = take_triangle(&call, &given);
    a.hermitian = given.hermitian;
    return update(&call, alpha, &left, y ? &right : NULL, a.hermitian, y != NULL, a);
}

weft_status weft_blas_syr(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                          double alpha, weft_vector x, weft_matrix a) {
    return update_symmetric(wf_begin_call(blas, __func__), (square){DENSE, layout, uplo, n, a},
                            alpha, x, NULL);
}

weft_status weft_blas_her(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                          double alpha, weft_vector x, weft_matrix a) {
    return update_symmetric(wf_begin_call(blas, __func__),
                            (square){DENSE, layout, uplo, n, a, .hermitian = true}, alpha, x, NULL);
}

weft_status weft_blas_spr(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                          double alpha, weft_vector x, weft_matrix a) {
    return update_symmetric(wf_begin_call(blas, __func__), (square){PACKED, layout, uplo, n, a},
                            alpha, x, NULL);
}

weft_status weft_blas_hpr(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                          double alpha, weft_vector x, weft_matrix a) {
    return update_symmetric(wf_begin_call(blas, __func__),
                            (square){PACKED, layout, uplo, n, a, .hermitian = true}, alpha, x,
                            NULL);
}

weft_status weft_blas_syr2(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                           double alpha, weft_vector x, weft_vector y, weft_matrix a) {
    return update_symmetric(wf_begin_call(blas, __func__), (square){DENSE, layout, uplo, n, a},
                            alpha, x, &y);
}

weft_status weft_blas_her2(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                           weft_blas_complex alpha, weft_vector x, weft_vector y, weft_matrix a) {
    return update_symmetric(wf_begin_call(blas, __func__),
                            (square){DENSE, layout, uplo, n, a, .hermitian = true},
                            wf_scalar_of(alpha), x, &y);
}

weft_status weft_blas_spr2(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                           double alpha, weft_vector x, weft_vector y, weft_matrix a) {
    return update_symmetric(wf_begin_call(blas, __func__), (square){PACKED, layout, uplo, n, a},
                            alpha, x, &y);
}

weft_status weft_blas_hpr2(weft_blas *blas, weft_layout layout, weft_uplo uplo, int64_t n,
                           weft_blas_complex alpha, weft_vector x, weft_vector y, weft_matrix a) {
    return update_symmetric(wf_begin_call(blas, __func__),
                            (square){PACKED, layout, uplo, n, a, .hermitian = true},
                            wf_scalar_of(alpha), x, &y);
}
