#include "cpu/math/kernels.h"

void wf_cpu_multiply(wf_pool *pool, const wf_product *product) {
    WF_BEST(wf_cpu_multiply)(pool, product);
}

void wf_cpu_convolve(wf_pool *pool, const wf_convolution *convolution) {
    WF_BEST(wf_cpu_convolve)(pool, convolution);
}

void wf_cpu_attend(wf_pool *pool, const wf_attention *attention, float *result,
                   float *normalizers) {
    WF_BEST(wf_cpu_attend)(pool, attention, result, normalizers);
}

void wf_cpu_attend_backward(wf_pool *pool, const wf_attention *attention,
                            const wf_attention_gradient *gradient) {
    WF_BEST(wf_cpu_attend_backward)(pool, attention, gradient);
}

void wf_cpu_attend_paged(wf_pool *pool, const wf_paged_attention *attention, float *result) {
    WF_BEST(wf_cpu_attend_paged)(pool, attention, result);
}
