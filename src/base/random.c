#include "base/random.h"

#include <math.h>

#include "base/size.h"

#define FNV_PRIME UINT64_C(0x100000001b3)

void wf_random_skip(wf_random *random, uint64_t draws) {
    random->state += draws * UINT64_C(0x9e3779b97f4a7c15);
}

uint64_t wf_random_next(wf_random *random) {
    wf_random_skip(random, 1);
    uint64_t bits = random->state;
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

wf_random wf_random_stream(uint64_t seed, uint64_t stream) {
    wf_random mixer = {seed};
    mixer.state = wf_random_next(&mixer) ^ stream;
    return (wf_random){wf_random_next(&mixer)};
}

uint64_t wf_random_below(wf_random *random, uint64_t bound) {
    return wf_random_next(random) % bound;
}

double wf_random_uniform(wf_random *random) {
    return (double)(wf_random_next(random) >> 11) * 0x1p-53;
}

/* The Box-Muller transform. */
double wf_random_normal(wf_random *random) {
    double radius = sqrt(-2 * log(1 - wf_random_uniform(random)));
    return radius * cos(2 * WF_PI * wf_random_uniform(random));
}

uint64_t wf_hash(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * FNV_PRIME;
    return hash;
}
