/* How a thread's floats round and underflow. Only x86's mode matters here: on a subnormal number
 * it takes a hundred times as long, unless told to treat that as zero. */
#ifndef WF_DEVICE_FLOAT_MODE_H
#define WF_DEVICE_FLOAT_MODE_H

enum {
    /* MXCSR with no traps, rounding to the nearest, and zero for subnormal operands and results. */
    WF_FLOATS_AS_ON_A_GPU = 0x9fc0
};

#ifdef __SSE__
#include <xmmintrin.h>

static inline unsigned wf_float_mode(void) {
    return _mm_getcsr();
}

static inline void wf_set_float_mode(unsigned mode) {
    _mm_setcsr(mode);
}
#else
static inline unsigned wf_float_mode(void) {
    return 0;
}

static inline void wf_set_float_mode(unsigned mode) {
    (void)mode;
}
#endif

#endif
