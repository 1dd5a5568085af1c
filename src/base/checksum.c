#include "base/checksum.h"

#include <string.h>

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

enum {
    HALF_WORD_BITS = 32
};

/* One-to-one in each argument, so a change to any one word changes the result. */
static uint64_t mix(uint64_t sum, uint64_t word) {
    sum = (sum ^ word) * GOLDEN_RATIO;
    return sum ^ (sum >> HALF_WORD_BITS);
}

uint64_t wf_checksum(uint64_t sum, const void *bytes, size_t size) {
    const unsigned char *next = bytes;
    uint64_t word;
    sum = mix(sum, size);
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        sum = mix(sum, word);
    }
    word = 0;
    if (size > 0)
        memcpy(&word, next, size);
    return mix(sum, word);
}
