/* Size arithmetic that cannot wrap, and small numeric helpers. */
#ifndef WF_BASE_SIZE_H
#define WF_BASE_SIZE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WF_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define WF_PI 3.14159265358979323846

#define WF_KIB ((int64_t)1 << 10)
#define WF_MIB ((int64_t)1 << 20)
#define WF_GIB ((int64_t)1 << 30)

/* Both give false, and leave the result alone, on overflow. */
static inline bool wf_size_add(size_t a, size_t b, size_t *sum) {
    if (a > SIZE_MAX - b)
        return false;
    *sum = a + b;
    return true;
}

static inline bool wf_size_mul(size_t a, size_t b, size_t *product) {
    if (b != 0 && a > SIZE_MAX / b)
        return false;
    *product = a * b;
    return true;
}

static inline int64_t wf_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t wf_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t wf_ceil_div(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline int64_t wf_round_up(int64_t value, int64_t multiple) {
    return wf_ceil_div(value, multiple) * multiple;
}

/* The least power of two that is at least `value`. */
static inline int64_t wf_next_power_of_two(int64_t value) {
    int64_t power = 1;
    while (power < value)
        power *= 2;
    return power;
}

#endif
