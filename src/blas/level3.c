/* Level 3: matrices. Every routine is one or more products, whose operands have a structure. */
#include "blas/kernels.h"

/* c = alpha a b + beta c, before its operands are used. */
typedef struct product {
    double alpha, beta;
    wf_array a, b, c;
} product;

/* Gives whether there is anything to do. `b` may be left empty. */
static bool use_product(wf_call *call, product *self) {
    self->alpha = wf_take_scalar(call, "alpha", self->alpha);
    self->beta = wf_take_scalar(call, "beta", self->beta);
    if (wf_is_empty(&self->a))
        self->alpha = 0;
    return !wf_is_empty(&self->c) && (self->alpha != 0 || self->beta != 1) &&
           wf_use_array(call, &self->a, wf_read_unless_zero(self->alpha)) &&
           wf_use_array(call, &self->b, wf_read_unless_zero(self->alpha)) &&
           wf_use_array(call, &self->c, wf_read_unless_zero(self->beta) | WF_OUT);
}

static weft_status multiply(wf_call *call, product self) {
    if (use_product(call, &self))
        call->kernels->product(call, self.alpha, self.a, self.b, self.beta, self.c);
    return wf_end_call(call);
}

static weft_status multiply_general(wf_call call, weft_layout layout, weft_trans trans_a,
                                    weft_trans trans_b, int64_t m, int64_t n, int64_t k,
                                    double alpha, weft_matrix a, weft_matrix b, double beta,
                                    weft_matrix c, int64_t batches) {
    wf_take_layout(&call, layout);
    bool a_transposed = wf_take_trans(&call, "trans_a", trans_a);
    bool b_transposed = wf_take_trans(&call, "trans_b", trans_b);
    wf_take_size(&call, "m", m);
    wf_take_size(&call, "n", n);
    wf_take_size(&call, "k", k);
    wf_take_size(&call, "batches", batches);
    product self = {alpha, beta};
    self.a = wf_take_matrix(&call, "a", a, m, k, a_transposed);
    wf_take_batch(&call, &self.a, a.batch_stride, batches);
    self.b = wf_take_matrix(&call, "b", b, k, n, b_transposed);
    wf_take_batch(&call, &self.b, b.batch_stride, batches);
    self.c = wf_take_matrix(&call, "c", c, m, n, false);
    wf_take_batch(&call, &self.c, c.batch_stride, batches);
    return multiply(&call, self);
}

weft_status weft_blas_gemm(weft_blas *blas, weft_layout layout, weft_trans trans_a,
                           weft_trans trans_b, int64_t m, int64_t n, int64_t k, double alpha,
                           weft_matrix a, weft_matrix b, double beta, weft_matrix c) {
    return multiply_general(wf_begin_call(blas, __func__), layout, trans_a, trans_b, m, n, k, alpha,
                            a, b, beta, c, 1);
}

weft_status weft_blas_gemm_batched(weft_blas *blas, weft_layout layout, weft_trans trans_a,
                                   weft_trans trans_b, int64_t m, int64_t n, int64_t k,
                                   double alpha, weft_matrix a, weft_matrix b, double beta,
                                   weft_matrix c, int64_t batches) {
    return multiply_general(wf_begin_call(blas, __func__), layout, trans_a, trans_b, m, n, k, alpha,
                            a, b, beta, c, batches);
}

weft_status weft_blas_gemmtr(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                             weft_trans trans_a, weft_trans trans_b, int64_t n, int64_t k,
                             double alpha, weft_matrix a, weft_matrix b, double beta,
                             weft_matrix c) {
    wf_call call = wf_begin_call(blas, __func__);
    wf_take_layout(&call, layout);
    bool upper = wf_take_upper(&call, uplo);
    bool a_transposed = wf_take_trans(&call, "trans_a", trans_a);
    bool b_transposed = wf_take_trans(&call, "trans_b", trans_b);
    wf_take_size(&call, "n", n);
    wf_take_size(&call, "k", k);
    product self = {alpha, beta};
    self.a = wf_take_matrix(&call, "a", a, n, k, a_transposed);
    self.b = wf_take_matrix(&call, "b", b, k, n, b_transposed);
    self.c = wf_triangle_of(wf_take_matrix(&call, "c", c, n, n, false), upper);
    return multiply(&call, self);
}

/* A routine from the right is one from the left on the transposes. */
static wf_array as_if_left(wf_array array, bool right) {
    return right ? wf_transposed(array) : array;
}

weft_status weft_blas_symm(weft_blas *blas, weft_layout layout, weft_side side, weft_uplo uplo,
                           int64_t m, int64_t n, double alpha, weft_matrix a, weft_matrix b,
                           double beta, weft_matrix c) {
    wf_call call = wf_begin_call(blas, __func__);
    wf_take_layout(&call, layout);
    bool right = wf_take_right(&call, side);
    bool upper = wf_take_upper(&call, uplo);
    wf_take_size(&call, "m", m);
    wf_take_size(&call, "n", n);
    int64_t order = right ? n : m;
    product self = {alpha, beta};
    self.a = wf_triangle_of(wf_take_matrix(&call, "a", a, order, order, false), upper);
    self.a.structure = WF_SYMMETRIC;
    self.b = as_if_left(wf_take_matrix(&call, "b", b, m, n, false), right);
    self.c = as_if_left(wf_take_matrix(&call, "c", c, m, n, false), right);
    return multiply(&call, self);
}

/* With no b, it is an update of rank k. */
static weft_status update_symmetric(wf_call call, weft_layout layout, weft_uplo uplo,
                                    weft_trans trans, int64_t n, int64_t k, double alpha,
                                    weft_matrix a, const weft_matrix *b, double beta,
                                    weft_matrix c) {
    wf_take_layout(&call, layout);
    bool upper = wf_take_upper(&call, uplo);
    bool transposed = wf_take_trans(&call, "trans", trans);
    wf_take_size(&call, "n", n);
    wf_take_size(&call, "k", k);
    product self = {alpha, beta};
    self.a = wf_take_matrix(&call, "a", a, n, k, transposed);
    if (b)
        self.b = wf_take_matrix(&call, "b", *b, n, k, transposed);
    self.c = wf_triangle_of(wf_take_matrix(&call, "c", c, n, n, false), upper);
    if (use_product(&call, &self)) {
        call.kernels->product(&call, self.alpha, self.a, wf_transposed(b ? self.b : self.a),
                              self.beta, self.c);
        if (b)
            call.kernels->product(&call, self.alpha, self.b, wf_transposed(self.a), 1, self.c);
    }
    return wf_end_call(&call);
}

weft_status weft_blas_syrk(weft_blas *blas, weft_layout layout, weft_uplo uplo, weft_trans trans,
                           int64_t n, int64_t k, double alpha, weft_matrix a, double beta,
                           weft_matrix c) {
    return update_symmetric(wf_begin_call(blas, __func__), layout, uplo, trans, n, k, alpha, a,
                            NULL, beta, c);
}

weft_status weft_blas_syr2k(weft_blas *blas, weft_layout layout, weft_uplo uplo, weft_trans trans,
                            int64_t n, int64_t k, double alpha, weft_matrix a, weft_matrix b,
                            double beta, weft_matrix c) {
    return update_symmetric(wf_begin_call(blas, __func__), layout, uplo, trans, n, k, alpha, a, &b,
                            beta, c);
}

static void multiply_in_place(wf_call *call, double alpha, wf_array triangle, wf_array b) {
    wf_array old = call->kernels->scratch_copy(call, WF_SCRATCH_OLD, &b, false);
    call->kernels->product(call, alpha, triangle, old, 0, b);
    if (call->kernels->triangle_repair)
        call->kernels->triangle_repair(call, alpha, &triangle, &old, &b);
}

static weft_status apply_triangle(wf_call call, bool solves, weft_layout layout, weft_side side,
                                  weft_uplo uplo, weft_trans trans, weft_diag diag, int64_t m,
                                  int64_t n, double alpha, weft_matrix a, weft_matrix b) {
    wf_take_layout(&call, layout);
    bool right = wf_take_right(&call, side);
    bool upper = wf_take_upper(&call, uplo);
    bool transposed = wf_take_trans(&call, "trans", trans);
    wf_structure structure = wf_take_diag(&call, diag);
    wf_take_size(&call, "m", m);
    wf_take_size(&call, "n", n);
    alpha = wf_take_scalar(&call, "alpha", alpha);
    int64_t order = right ? n : m;
    wf_array triangle = wf_triangle_of(wf_take_matrix(&call, "a", a, order, order, false), upper);
    triangle = as_if_left(triangle, right != transposed);
    triangle.structure = structure;
    wf_array other = as_if_left(wf_take_matrix(&call, "b", b, m, n, false), right);
    if (wf_is_empty(&other) || !wf_use_array(&call, &triangle, wf_read_unless_zero(alpha)) ||
        !wf_use_array(&call, &other, wf_read_unless_zero(alpha) | WF_OUT))
        return wf_end_call(&call);

    if (solves || alpha == 0)
        call.kernels->scaling(&call, alpha, &other);
    if (solves && alpha != 0)
        call.kernels->solve(&call, triangle, other);
    else if (alpha != 0)
        multiply_in_place(&call, alpha, triangle, other);
    return wf_end_call(&call);
}

weft_status weft_blas_trmm(weft_blas *blas, weft_layout layout, weft_side side, weft_uplo uplo,
                           weft_trans trans, weft_diag diag, int64_t m, int64_t n, double alpha,
                           weft_matrix a, weft_matrix b) {
    return apply_triangle(wf_begin_call(blas, __func__), false, layout, side, uplo, trans, diag, m,
                          n, alpha, a, b);
}

weft_status weft_blas_trsm(weft_blas *blas, weft_layout layout, weft_side side, weft_uplo uplo,
                           weft_trans trans, weft_diag diag, int64_t m, int64_t n, double alpha,
                           weft_matrix a, weft_matrix b) {
    return apply_triangle(wf_begin_call(blas, __func__), true, layout, side, uplo, trans, diag, m,
                          n, alpha, a, b);
}
