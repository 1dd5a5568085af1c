/* What the test programs share. */
#ifndef TESTS_DXBC_SUPPORT_H
#define TESTS_DXBC_SUPPORT_H

#include <cmocka.h>
#include <string.h>

#include "assembler.h"
#include "base/size.h"
#include "dxbc/numbers.h"
#include "gpu.h"

#define DATA(object) ((gpu_data){&(object), sizeof(object)})

/* Assembles and translates; gives the status. Where WEFT_DXBC_KEEP names a folder, the bytecode is
 * saved there, as a seed for the fuzzer. */
weft_status try_translate(const char *source, const weft_dxbc_options *options, weft_dxbc **shader);
weft_status try_translate_pair(const char *vertex, const char *pixel,
                               const weft_dxbc_options *options, weft_dxbc **shader);

/* These fail the test on an error. They also save the translation, for Dawn to check. */
weft_dxbc *translate(const char *source, const weft_dxbc_options *options);
weft_dxbc *translate_pair(const char *vertex, const char *pixel, const weft_dxbc_options *options);

/* Runs a translation, and destroys it. `job` needs no shader or reflection. */
void run(weft_dxbc *shader, gpu_job job);

/* Runs one workgroup. `data` follows the order of the bindings: b, t, s, u, then counters. */
void run_compute(const char *source, gpu_data *data);

void assert_contains(const char *text, const char *part);
void assert_lacks(const char *text, const char *part);
void assert_words(const uint32_t *actual, const uint32_t *expected, size_t count);
#define ASSERT_WORDS(actual, ...)                                                                  \
    assert_words(actual, (uint32_t[]){__VA_ARGS__}, WF_COUNT(((uint32_t[]){__VA_ARGS__})))

static inline uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* For cmocka's groups. */
int open_gpu(void **state);
int close_gpu(void **state);

#endif
