/* Choosing the instruction set at run time.
 *
 * The build compiles each file named *.simd.c with full optimisation, once for each instruction set
 * of the platform. So what such a file exports has a variant for each:
 *
 *   wf_kernel WF_VARIANTS(wf_scale);       declares them, given a function's or an object's type
 *   void WF_VARIANT(wf_scale)(...) {...}   defines or names the one of the set being compiled
 *   WF_BEST(wf_scale)(...);                names the one that this processor runs best */
#ifndef WF_CPU_MATH_ISA_H
#define WF_CPU_MATH_ISA_H

typedef enum wf_isa {
    WF_ISA_BASELINE, /* the compiler's default: SSE2, NEON or WebAssembly's SIMD */
    WF_ISA_AVX2,     /* with FMA and F16C */
    WF_ISA_AVX512    /* F, BW, DQ and VL */
} wf_isa;

wf_isa wf_best_isa(void);

/* For tests: keeps the process from using any set after `most`. */
void wf_limit_isa(wf_isa most);

#if defined(WF_FOR_AVX512)
#define WF_VARIANT(name) name##_avx512
#elif defined(WF_FOR_AVX2)
#define WF_VARIANT(name) name##_avx2
#else
#define WF_VARIANT(name) name##_baseline
#endif

#ifdef WF_HAS_AVX_VARIANTS
#define WF_VARIANTS(name) name##_baseline, name##_avx2, name##_avx512
#define WF_BEST(name)                                                                              \
    (*(wf_best_isa() == WF_ISA_AVX512 ? &name##_avx512                                             \
       : wf_best_isa() == WF_ISA_AVX2 ? &name##_avx2                                               \
                                      : &name##_baseline))
#else
#define WF_VARIANTS(name) name##_baseline
#define WF_BEST(name) name##_baseline
#endif

#endif
