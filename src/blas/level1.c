/* Level 1: vectors. */
#include "blas/kernels.h"

typedef struct pair {
    wf_array x, y;
} pair;

static pair take_pair(wf_call *call, int64_t n, weft_vector x, weft_vector y) {
    wf_take_size(call, "n", n);
    pair self = {.x = wf_take_vector(call, "x", x, n)};
    self.y = wf_take_vector(call, "y", y, n);
    return self;
}

/* A thread that reads and writes the same element of one vector disturbs no other. */
static bool use_pair_or_same(wf_call *call, pair *self, wf_use of_x, wf_use of_y) {
    bool same = call->status == WEFT_OK && !call->blas->host &&
                wf_share_buffer(&self->x, &self->y) && self->x.offset == self->y.offset &&
                self->x.stride[WF_ROWS] == self->y.stride[WF_ROWS];
    return wf_use_array(call, &self->x, same ? WF_UNUSED : of_x) &&
           wf_use_array(call, &self->y, of_y);
}

static wf_factor take_ratio(wf_call *call, const char *name, const char *times, const char *over,
                            weft_ratio ratio) {
    wf_factor factor = {wf_take_scalar(call, name, ratio.value)};
    if (ratio.times.buffer && factor.value != 0) {
        factor.times = wf_take_element(call, times, ratio.times);
        wf_use_array(call, &factor.times, WF_IN);
    }
    if (ratio.over.buffer && factor.value != 0) {
        factor.over = wf_take_element(call, over, ratio.over);
        wf_use_array(call, &factor.over, WF_IN);
    }
    return factor;
}

static weft_status add_multiple(wf_call call, int64_t n, wf_scalar alpha, weft_vector x,
                                weft_vector y) {
    pair both = take_pair(&call, n, x, y);
    alpha = wf_take_scalar(&call, "alpha", alpha);
    if (alpha != 0 && use_pair_or_same(&call, &both, WF_IN, WF_IN | WF_OUT))
        call.kernels->axpby(&call, &(wf_factor){alpha}, &both.x, &(wf_factor){1}, &both.y);
    return wf_end_call(&call);
}

weft_status weft_blas_axpy(weft_blas *blas, int64_t n, double alpha, weft_vector x, weft_vector y) {
    return add_multiple(wf_begin_call(blas, __func__), n, alpha, x, y);
}

weft_status weft_blas_complex_axpy(weft_blas *blas, int64_t n, weft_blas_complex alpha,
                                   weft_vector x, weft_vector y) {
    return add_multiple(wf_begin_call(blas, __func__), n, wf_scalar_of(alpha), x, y);
}

weft_status weft_blas_axpby(weft_blas *blas, int64_t n, weft_ratio alpha, weft_vector x,
                            weft_ratio beta, weft_vector y) {
    wf_call call = wf_begin_call(blas, __func__);
    pair both = take_pair(&call, n, x, y);
    wf_factor of_x = take_ratio(&call, "alpha", "alpha.times", "alpha.over", alpha);
    wf_factor of_y = take_ratio(&call, "beta", "beta.times", "beta.over", beta);
    if (use_pair_or_same(&call, &both, wf_read_unless_zero(of_x.value),
                         wf_read_unless_zero(of_y.value) | WF_OUT))
        call.kernels->axpby(&call, &of_x, &both.x, &of_y, &both.y);
    return wf_end_call(&call);
}

static weft_status scale(wf_call call, int64_t n, wf_scalar alpha, weft_vector x) {
    wf_take_size(&call, "n", n);
    alpha = wf_take_scalar(&call, "alpha", alpha);
    wf_array vector = wf_take_vector(&call, "x", x, n);
    if (wf_use_array(&call, &vector, WF_IN | WF_OUT) && alpha != 1)
        call.kernels->scal(&call, alpha, &vector);
    return wf_end_call(&call);
}

weft_status weft_blas_scal(weft_blas *blas, int64_t n, double alpha, weft_vector x) {
    return scale(wf_begin_call(blas, __func__), n, alpha, x);
}

weft_status weft_blas_complex_scal(weft_blas *blas, int64_t n, weft_blas_complex alpha,
                                   weft_vector x) {
    return scale(wf_begin_call(blas, __func__), n, wf_scalar_of(alpha), x);
}

weft_status weft_blas_copy(weft_blas *blas, int64_t n, weft_vector x, weft_vector y) {
    wf_call call = wf_begin_call(blas, __func__);
    pair both = take_pair(&call, n, x, y);
    if (use_pair_or_same(&call, &both, WF_IN, WF_OUT))
        call.kernels->copy(&call, &both.x, &both.y);
    return wf_end_call(&call);
}

weft_status weft_blas_swap(weft_blas *blas, int64_t n, weft_vector x, weft_vector y) {
    wf_call call = wf_begin_call(blas, __func__);
    pair both = take_pair(&call, n, x, y);
    if (use_pair_or_same(&call, &both, WF_IN | WF_OUT, WF_IN | WF_OUT))
        call.kernels->swap(&call, &both.x, &both.y);
    return wf_end_call(&call);
}

static weft_status rotate(wf_call *call, pair *both, const double h[4]) {
    if (wf_use_array(call, &both->x, WF_IN | WF_OUT) &&
        wf_use_array(call, &both->y, WF_IN | WF_OUT))
        call->kernels->rotation(call, &both->x, &both->y, h);
    return wf_end_call(call);
}

weft_status weft_blas_rot(weft_blas *blas, int64_t n, weft_vector x, weft_vector y, double c,
                          double s) {
    wf_call call = wf_begin_call(blas, __func__);
    pair both = take_pair(&call, n, x, y);
    c = creal(wf_take_scalar(&call, "c", c));
    s = creal(wf_take_scalar(&call, "s", s));
    return rotate(&call, &both, (const double[]){c, s, -s, c});
}

/* param[0] says which entries of the matrix the rest gives, by columns. */
weft_status weft_blas_rotm(weft_blas *blas, int64_t n, weft_vector x, weft_vector y,
                           const double param[5]) {
    WF_REQUIRE(param);
    const double identity = -2;
    wf_call call = wf_begin_call(blas, __func__);
    pair both = take_pair(&call, n, x, y);
    double flag = param[0];
    if (flag == identity)
        return wf_end_call(&call);
    double h[] = {flag == 0 ? 1 : param[1], flag > 0 ? 1 : param[3], flag > 0 ? -1 : param[2],
                  flag == 0 ? 1 : param[4]};
    for (size_t i = 0; i < WF_COUNT(h); i++)
        h[i] = creal(wf_take_scalar(&call, "param", h[i]));
    return rotate(&call, &both, h);
}

/* The result is written after all is read, so it may be an element of x or y. */
static weft_status reduce(wf_call *call, wf_total total, wf_array *x, wf_array *y, double addend,
                          weft_vector result, int result_bytes) {
    wf_array element = wf_take_element(call, "result", result);
    element.element_bytes = result_bytes;
    element.is_complex = element.is_complex && total == WF_TOTAL_DOT;
    wf_use_array(call, x, WF_IN);
    if (y)
        wf_use_array(call, y, WF_IN);
    call->operand_count = 0;
    if (wf_use_array(call, &element, WF_OUT))
        call->kernels->total(call, total, x, y, addend, &element);
    return wf_end_call(call);
}

static weft_status multiply_and_sum(wf_call call, bool conjugates, int64_t n, weft_vector x,
                                    weft_vector y, weft_vector result) {
    pair both = take_pair(&call, n, x, y);
    both.x.conjugated = conjugates;
    return reduce(&call, WF_TOTAL_DOT, &both.x, &both.y, 0, result, call.element_bytes);
}

weft_status weft_blas_dot(weft_blas *blas, int64_t n, weft_vector x, weft_vector y,
                          weft_vector result) {
    return multiply_and_sum(wf_begin_call(blas, __func__), false, n, x, y, result);
}

weft_status weft_blas_dotu(weft_blas *blas, int64_t n, weft_vector x, weft_vector y,
                           weft_vector result) {
    return multiply_and_sum(wf_begin_call(blas, __func__), false, n, x, y, result);
}

weft_status weft_blas_dotc(weft_blas *blas, int64_t n, weft_vector x, weft_vector y,
                           weft_vector result) {
    return multiply_and_sum(wf_begin_call(blas, __func__), true, n, x, y, result);
}

static weft_status dot_of_floats(wf_call call, int64_t n, float addend, weft_vector x,
                                 weft_vector y, weft_vector result, int result_bytes) {
    if (call.element_bytes == sizeof(float))
        wf_refuse(&call, "blas", "has single precision, and the sum needs double");
    else if (call.blas && call.blas->numbers.is_complex)
        wf_refuse(&call, "blas", "is for complex numbers, and the sum is of real ones");
    pair both = take_pair(&call, n, x, y);
    both.x.element_bytes = both.y.element_bytes = sizeof(float);
    return reduce(&call, WF_TOTAL_FLOAT_DOT, &both.x, &both.y, addend, result, result_bytes);
}

weft_status weft_blas_dsdot(weft_blas *blas, int64_t n, weft_vector x, weft_vector y,
                            weft_vector result) {
    return dot_of_floats(wf_begin_call(blas, __func__), n, 0, x, y, result, sizeof(double));
}

weft_status weft_blas_sdsdot(weft_blas *blas, int64_t n, float alpha, weft_vector x, weft_vector y,
                             weft_vector result) {
    return dot_of_floats(wf_begin_call(blas, __func__), n, alpha, x, y, result, sizeof(float));
}

static weft_status total_of_one(wf_call call, wf_total total, int64_t n, weft_vector x,
                                weft_vector result) {
    wf_take_size(&call, "n", n);
    wf_array vector = wf_take_vector(&call, "x", x, n);
    int result_bytes = total == WF_TOTAL_GREATEST || !call.blas ? (int)sizeof(uint32_t)
                                                                : wf_real_bytes(call.blas->numbers);
    return reduce(&call, total, &vector, NULL, 0, result, result_bytes);
}

weft_status weft_blas_asum(weft_blas *blas, int64_t n, weft_vector x, weft_vector result) {
    return total_of_one(wf_begin_call(blas, __func__), WF_TOTAL_MAGNITUDES, n, x, result);
}

weft_status weft_blas_nrm2(weft_blas *blas, int64_t n, weft_vector x, weft_vector result) {
    return total_of_one(wf_begin_call(blas, __func__), WF_TOTAL_NORM, n, x, result);
}

weft_status weft_blas_iamax(weft_blas *blas, int64_t n, weft_vector x, weft_vector result) {
    return total_of_one(wf_begin_call(blas, __func__), WF_TOTAL_GREATEST, n, x, result);
}
