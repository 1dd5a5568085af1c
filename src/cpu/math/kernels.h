/* The functions of math.h, for each instruction set. */
#ifndef WF_CPU_MATH_KERNELS_H
#define WF_CPU_MATH_KERNELS_H

#include "cpu/math/isa.h"
#include "cpu/math/math.h"

typedef void wf_product_kernel(wf_pool *pool, const wf_product *product);
typedef void wf_convolution_kernel(wf_pool *pool, const wf_convolution *convolution);
typedef void wf_attention_kernel(wf_pool *pool, const wf_attention *attention, float *result,
                                 float *normalizers);
typedef void wf_attention_gradient_kernel(wf_pool *pool, const wf_attention *attention,
                                          const wf_attention_gradient *gradient);
typedef void wf_paged_kernel(wf_pool *pool, const wf_paged_attention *attention, float *result);

wf_product_kernel WF_VARIANTS(wf_cpu_multiply);
wf_convolution_kernel WF_VARIANTS(wf_cpu_convolve);
wf_attention_kernel WF_VARIANTS(wf_cpu_attend);
wf_attention_gradient_kernel WF_VARIANTS(wf_cpu_attend_backward);
wf_paged_kernel WF_VARIANTS(wf_cpu_attend_paged);

#endif
