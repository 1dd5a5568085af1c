/* Level 3: matrices. Every routine is one or more products, whose operands have a structure. */
#include "blas/kernels.h"

/* c = alpha a b + beta c, before its operands are used. */
typedef struct product {
    wf_scalar alpha, beta;
    wf_array a, b, c;
} product;

/* Gives whether there is anything to do. `b` may be left empty. */
static bool use_product(wf_call *call, product *self) {
    self->alpha = wf_take_scalar(call, "alpha", self->alpha);
    self->beta = wf_take_scalar(call, "beta", self->beta);
    if (wf_is_empty(&self->a))
        self->alpha = 0;
    wf_host *host = call->status == WEFT_OK ? call->blas->host : NULL;
    const wf_blas_kernels *tiled = host ? host->in_tiles(host, &self->a, &self->c) : NULL;
    if (tiled)
        call->kernels = tiled;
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

static product take_general(wf_call *call, weft_layout layout, weft_trans trans_a,
                            weft_trans trans_b, int64_t m, int64_t n, int64_t k, wf_scalar alpha,
                            weft_matrix a, weft_matrix b, wf_scalar beta, weft_matrix c,
                            int64_t batches) {
    wf_take_layout(call, layout);
    wf_take_trans(call, "trans_a", trans_a);
    wf_take_trans(call, "trans_b", trans_b);
    wf_take_size(call, "m", m);
    wf_take_size(call, "n", n);
    wf_take_size(call, "k", k);
    wf_take_size(call, "batches", batches);
    product self = {alpha, beta};
    self.a = wf_take_matrix(call, "a", a, m, k, trans_a);
    wf_take_batch(call, &self.a, a.batch_stride, batches);
    self.b = wf_take_matrix(call, "b", b, k, n, trans_b);
    wf_take_batch(call, &self.b, b.batch_stride, batches);
    self.c = wf_take_matrix(call, "c", c, m, n, WEFT_NO_TRANS);
    wf_take_batch(call, &self.c, c.batch_stride, batches);
    return self;
}

weft_status weft_blas_gemm(weft_blas *blas, weft_layout layout, weft_trans trans_a,
                           weft_trans trans_b, int64_t m, int64_t n, int64_t k, double alpha,
                           weft_matrix a, weft_matrix b, double beta, weft_matrix c) {
    wf_call call = wf_begin_call(blas, __func__);
    return multiply(
        &call, take_general(&call, layout, trans_a, trans_b, m, n, k, alpha, a, b, beta, c, 1));
}

weft_status weft_blas_complex_gemm(weft_blas *blas, weft_layout layout, weft_trans trans_a,
                                   weft_trans trans_b, int64_t m, int64_t n, int64_t k,
                                   weft_blas_complex alpha, weft_matrix a, weft_matrix b,
                                   weft_blas_complex beta, weft_matrix c) {
    wf_call call = wf_begin_call(blas, __func__);
    return multiply(&call, take_general(&call, layout, trans_a, trans_b, m, n, k,
                                        wf_scalar_of(alpha), a, b, wf_scalar_of(beta), c, 1));
}

weft_status weft_blas_gemm_batched(weft_blas *blas, weft_layout layout, weft_trans trans_a,
                                   weft_trans trans_b, int64_t m, int64_t n, int64_t k,
                                   double alpha, weft_matrix a, weft_matrix b, double beta,
                                   weft_matrix c, int64_t batches) {
    wf_call call = wf_begin_call(blas, __func__);
    return multiply(&call, take_general(&call, layout, trans_a, trans_b, m, n, k, alpha, a, b, beta,
                                        c, batches));
}

weft_status weft_blas_complex_gemm_batched(weft_blas *blas, weft_layout layout, weft_trans trans_a,
                                           weft_trans trans_b, int64_t m, int64_t n, int64_t k,
                                           weft_blas_complex alpha, weft_matrix a, weft_matrix b,
                                           weft_blas_complex beta, weft_matrix c, int64_t batches) {
    wf_call call = wf_begin_call(blas, __func__);
    return multiply(&call, take_general(&call, layout, trans_a, trans_b, m, n, k,
                                        wf_scalar_of(alpha), a, b, wf_scalar_of(beta), c, batches));
}

static void store_as(wf_array *array, weft_storage_type type) {
    array->storage = type;
    array->element_bytes = type == WEFT_STORAGE_PLAIN ? sizeof(float) : sizeof(uint16_t);
}

weft_status weft_blas_gemm_halves(weft_blas *blas, weft_storage_type operands,
                                  weft_storage_type sums, weft_layout layout, weft_trans trans_a,
                                  weft_trans trans_b, int64_t m, int64_t n, int64_t k, double alpha,
                                  weft_matrix a, weft_matrix b, double beta, weft_matrix c,
                                  int64_t batches) {
    wf_call call = wf_begin_call(blas, __func__);
    if (call.element_bytes != sizeof(float))
        wf_refuse(&call, "blas", "must be for real numbers in single precision");
    if (operands != WEFT_STORAGE_F16 && operands != WEFT_STORAGE_BF16)
        wf_refuse(&call, "operands", "must be f16 or bf16");
    if (sums != operands && sums != WEFT_STORAGE_PLAIN)
        wf_refuse(&call, "sums", "must be plain (f32) or the type of the operands");
    product self =
        take_general(&call, layout, trans_a, trans_b, m, n, k, alpha, a, b, beta, c, batches);
    if (wf_share_buffer(&self.c, &self.a) || wf_share_buffer(&self.c, &self.b))
        wf_refuse(&call, "c", "needs a buffer that holds neither a nor b");
    if (call.status != WEFT_OK)
        return wf_end_call(&call);
    store_as(&self.a, operands);
    store_as(&self.b, operands);
    store_as(&self.c, sums);
    /* Tensor cores that lack bf16 would round it to f16. */
    wf_target target = *call.target;
    if (operands == WEFT_STORAGE_F16)
        target.precision = WEFT_PRECISION_MIXED_F16;
    else if (target.features & WEFT_FEATURE_BF16)
        target.precision = WEFT_PRECISION_MIXED;
    call.target = &target;
    return multiply(&call, self);
}

static weft_status multiply_triangle(wf_call call, weft_layout layout, weft_uplo uplo,
                                     weft_trans trans_a, weft_trans trans_b, int64_t n, int64_t k,
                                     wf_scalar alpha, weft_matrix a, weft_matrix b, wf_scalar beta,
                                     weft_matrix c) {
    wf_take_layout(&call, layout);
    bool upper = wf_take_upper(&call, uplo);
    wf_take_trans(&call, "trans_a", trans_a);
    wf_take_trans(&call, "trans_b", trans_b);
    wf_take_size(&call, "n", n);
    wf_take_size(&call, "k", k);
    product self = {alpha, beta};
    self.a = wf_take_matrix(&call, "a", a, n, k, trans_a);
    self.b = wf_take_matrix(&call, "b", b, k, n, trans_b);
    self.c = wf_triangle_of(wf_take_matrix(&call, "c", c, n, n, WEFT_NO_TRANS), upper);
    return multiply(&call, self);
}

weft_status weft_blas_gemmtr(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                             weft_trans trans_a, weft_trans trans_b, int64_t n, int64_t k,
                             double alpha, weft_matrix a, weft_matrix b, double beta,
                             weft_matrix c) {
    return multiply_triangle(wf_begin_call(blas, __func__), layout, uplo, trans_a, trans_b, n, k,
                             alpha, a, b, beta, c);
}

weft_status weft_blas_complex_gemmtr(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                     weft_trans trans_a, weft_trans trans_b, int64_t n, int64_t k,
                                     weft_blas_complex alpha, weft_matrix a, weft_matrix b,
                                     weft_blas_complex beta, weft_matrix c) {
    return multiply_triangle(wf_begin_call(blas, __func__), layout, uplo, trans_a, trans_b, n, k,
                             wf_scalar_of(alpha), a, b, wf_scalar_of(beta), c);
}

/* A routine from the right is one from the left on the transposes. */
static wf_array as_if_left(wf_array array, bool right) {
    return right ? wf_transposed(array) : array;
}

static weft_status multiply_symmetric(wf_call call, bool hermitian, weft_layout layout,
                                      weft_side side, weft_uplo uplo, int64_t m, int64_t n,
                                      wf_scalar alpha, weft_matrix a, weft_matrix b, wf_scalar beta,
                                      weft_matrix c) {
    wf_take_layout(&call, layout);
    bool right = wf_take_right(&call, side);
    bool upper = wf_take_upper(&call, uplo);
    wf_take_size(&call, "m", m);
    wf_take_size(&call, "n", n);
    int64_t order = right ? n : m;
    product self = {alpha, beta};
    self.a = wf_triangle_of(wf_take_matrix(&call, "a", a, order, order, WEFT_NO_TRANS), upper);
    self.a = as_if_left(self.a, right);
    self.a.structure = WF_SYMMETRIC;
    self.a.hermitian = hermitian;
    self.b = as_if_left(wf_take_matrix(&call, "b", b, m, n, WEFT_NO_TRANS), right);
    self.c = as_if_left(wf_take_matrix(&call, "c", c, m, n, WEFT_NO_TRANS), right);
    return multiply(&call, self);
}

weft_status weft_blas_symm(weft_blas *blas, weft_layout layout, weft_side side, weft_uplo uplo,
                           int64_t m, int64_t n, double alpha, weft_matrix a, weft_matrix b,
                           double beta, weft_matrix c) {
    return multiply_symmetric(wf_begin_call(blas, __func__), false, layout, side, uplo, m, n, alpha,
                              a, b, beta, c);
}

weft_status weft_blas_complex_symm(weft_blas *blas, weft_layout layout, weft_side side,
                                   weft_uplo uplo, int64_t m, int64_t n, weft_blas_complex alpha,
                                   weft_matrix a, weft_matrix b, weft_blas_complex beta,
                                   weft_matrix c) {
    return multiply_symmetric(wf_begin_call(blas, __func__), false, layout, side, uplo, m, n,
                              wf_scalar_of(alpha), a, b, wf_scalar_of(beta), c);
}

weft_status weft_blas_hemm(weft_blas *blas, weft_layout layout, weft_side side, weft_uplo uplo,
                           int64_t m, int64_t n, weft_blas_complex alpha, weft_matrix a,
                           weft_matrix b, weft_blas_complex beta, weft_matrix c) {
    return multiply_symmetric(wf_begin_call(blas, __func__), true, layout, side, uplo, m, n,
                              wf_scalar_of(alpha), a, b, wf_scalar_of(beta), c);
}

/* With no b, it is an update of rank k. */
static weft_status update_symmetric(wf_call call, bool hermitian, weft_layout layout,
                                    weft_uplo uplo, weft_trans trans, int64_t n, int64_t k,
                                    wf_scalar alpha, weft_matrix a, const weft_matrix *b,
                                    wf_scalar beta, weft_matrix c) {
    wf_take_layout(&call, layout);
    bool upper = wf_take_upper(&call, uplo);
    wf_take_trans(&call, "trans", trans);
    if (call.blas && call.blas->numbers.is_complex &&
        trans == (hermitian ? WEFT_TRANS : WEFT_CONJ_TRANS))
        wf_refuse(&call, "trans", "is %d, and c would not be %s", (int)trans,
                  hermitian ? "Hermitian" : "symmetric");
    wf_take_size(&call, "n", n);
    wf_take_size(&call, "k", k);
    product self = {alpha, beta};
    self.a = wf_take_matrix(&call, "a", a, n, k, trans);
    if (b)
        self.b = wf_take_matrix(&call, "b", *b, n, k, trans);
    self.c = wf_triangle_of(wf_take_matrix(&call, "c", c, n, n, WEFT_NO_TRANS), upper);
    self.c.hermitian = hermitian;
    if (use_product(&call, &self)) {
        call.kernels->product(&call, self.alpha, self.a,
                              wf_mirrored(b ? self.b : self.a, hermitian), self.beta, self.c);
        if (b)
            call.kernels->product(&call, hermitian ? conj(self.alpha) : self.alpha, self.b,
                                  wf_mirrored(self.a, hermitian), 1, self.c);
    }
    return wf_end_call(&call);
}

weft_status weft_blas_syrk(weft_blas *blas, weft_layout layout, weft_uplo uplo, weft_trans trans,
                           int64_t n, int64_t k, double alpha, weft_matrix a, double beta,
                           weft_matrix c) {
    return update_symmetric(wf_begin_call(blas, __func__), false, layout, uplo, trans, n, k, alpha,
                            a, NULL, beta, c);
}

weft_status weft_blas_complex_syrk(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                   weft_trans trans, int64_t n, int64_t k, weft_blas_complex alpha,
                                   weft_matrix a, weft_blas_complex beta, weft_matrix c) {
    return update_symmetric(wf_begin_call(blas, __func__), false, layout, uplo, trans, n, k,
                            wf_scalar_of(alpha), a, NULL, wf_scalar_of(beta), c);
}

weft_status weft_blas_herk(weft_blas *blas, weft_layout layout, weft_uplo uplo, weft_trans trans,
                           int64_t n, int64_t k, double alpha, weft_matrix a, double beta,
                           weft_matrix c) {
    return update_symmetric(wf_begin_call(blas, __func__), true, layout, uplo, trans, n, k, alpha,
                            a, NULL, beta, c);
}

weft_status weft_blas_syr2k(weft_blas *blas, weft_layout layout, weft_uplo uplo, weft_trans trans,
                            int64_t n, int64_t k, double alpha, weft_matrix a, weft_matrix b,
                            double beta, weft_matrix c) {
    return update_symmetric(wf_begin_call(blas, __func__), false, layout, uplo, trans, n, k, alpha,
                            a, &b, beta, c);
}

weft_status weft_blas_complex_syr2k(weft_blas *blas, weft_layout layout, weft_uplo uplo,
                                    weft_trans trans, int64_t n, int64_t k, weft_blas_complex alpha,
                                    weft_matrix a, weft_matrix b, weft_blas_complex beta,
                                    weft_matrix c) {
    return update_symmetric(wf_begin_call(blas, __func__), false, layout, uplo, trans, n, k,
                            wf_scalar_of(alpha), a, &b, wf_scalar_of(beta), c);
}

weft_status weft_blas_her2k(weft_blas *blas, weft_layout layout, weft_uplo uplo, weft_trans trans,
                            int64_t n, int64_t k, weft_blas_complex alpha, weft_matrix a,
                            weft_matrix b, double beta, weft_matrix c) {
    return update_symmetric(wf_begin_call(blas, __func__), true, layout, uplo, trans, n, k,
                            wf_scalar_of(alpha), a, &b, beta, c);
}

static void multiply_in_place(wf_call *call, wf_scalar alpha, wf_array triangle, wf_array b) {
    wf_array old = call->kernels->scratch_copy(call, WF_SCRATCH_OLD, &b, false);
    call->kernels->product(call, alpha, triangle, old, 0, b);
    if (call->kernels->triangle_repair)
        call->kernels->triangle_repair(call, alpha, &triangle, &old, &b);
}

static weft_status apply_triangle(wf_call call, bool solves, weft_layout layout, weft_side side,
                                  weft_uplo uplo, weft_trans trans, weft_diag diag, int64_t m,
                                  int64_t n, wf_scalar alpha, weft_matrix a, weft_matrix b) {
    wf_take_layout(&call, layout);
    bool right = wf_take_right(&call, side);
    bool upper = wf_take_upper(&call, uplo);
    wf_take_trans(&call, "trans", trans);
    wf_structure structure = wf_take_diag(&call, diag);
    wf_take_size(&call, "m", m);
    wf_take_size(&call, "n", n);
    alpha = wf_take_scalar(&call, "alpha", alpha);
    int64_t order = right ? n : m;
    wf_array triangle =
        wf_triangle_of(wf_take_matrix(&call, "a", a, order, order, WEFT_NO_TRANS), upper);
    triangle = as_if_left(wf_apply_trans(triangle, trans), right);
    triangle.structure = structure;
    wf_array other = as_if_left(wf_take_matrix(&call, "b", b, m, n, WEFT_NO_TRANS), right);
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

weft_status weft_blas_complex_trmm(weft_blas *blas, weft_layout layout, weft_side side,
                                   weft_uplo uplo, weft_trans trans, weft_diag diag, int64_t m,
                                   int64_t n, weft_blas_complex alpha, weft_matrix a,
                                   weft_matrix b) {
    return apply_triangle(wf_begin_call(blas, __func__), false, layout, side, uplo, trans, diag, m,
                          n, wf_scalar_of(alpha), a, b);
}

weft_status weft_blas_trsm(weft_blas *blas, weft_layout layout, weft_side side, weft_uplo uplo,
                           weft_trans trans, weft_diag diag, int64_t m, int64_t n, double alpha,
                           weft_matrix a, weft_matrix b) {
    return apply_triangle(wf_begin_call(blas, __func__), true, layout, side, uplo, trans, diag, m,
                          n, alpha, a, b);
}

weft_status weft_blas_complex_trsm(weft_blas *blas, weft_layout layout, weft_side side,
                                   weft_uplo uplo, weft_trans trans, weft_diag diag, int64_t m,
                                   int64_t n, weft_blas_complex alpha, weft_matrix a,
                                   weft_matrix b) {
    return apply_triangle(wf_begin_call(blas, __func__), true, layout, side, uplo, trans, diag, m,
                          n, wf_scalar_of(alpha), a, b);
}
