/* Seeded random numbers on the host, and hashing. The same seed gives the same numbers on every
 * platform. */
#ifndef WF_BASE_RANDOM_H
#define WF_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* SplitMix64. Any state is a good seed. */
typedef struct wf_random {
    uint64_t state;
} wf_random;

/* The generator of one of a seed's many independent streams. */
wf_random wf_random_stream(uint64_t seed, uint64_t stream);

uint64_t wf_random_next(wf_random *random);
uint64_t wf_random_below(wf_random *random, uint64_t bound); /* in [0, bound) */
double wf_random_uniform(wf_random *random);                 /* in [0, 1) */
double wf_random_normal(wf_random *random);                  /* mean 0, deviation 1 */

/* Goes on as if there had been so many draws. A normal number takes two, and any other one. */
void wf_random_skip(wf_random *random, uint64_t draws);

/* FNV-1a. Start from WF_HASH_START, or from an earlier result to go on. */
#define WF_HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t wf_hash(uint64_t hash, const void *bytes, size_t size);

#endif
