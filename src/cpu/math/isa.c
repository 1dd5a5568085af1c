#include "cpu/math/isa.h"

static wf_isa limit = WF_ISA_AVX512;

static wf_isa of_processor(void) {
#ifdef WF_HAS_AVX_VARIANTS
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        return WF_ISA_AVX512;
    /* Every processor with these two has F16C, for which older compilers cannot ask. */
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return WF_ISA_AVX2;
#endif
    return WF_ISA_BASELINE;
}

wf_isa wf_best_isa(void) {
    wf_isa best = of_processor();
    return best < limit ? best : limit;
}

void wf_limit_isa(wf_isa most) {
    limit = most;
}
