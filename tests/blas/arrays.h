/* Operands that are both on the device and, as doubles, on the host. */
#ifndef TESTS_BLAS_ARRAYS_H
#define TESTS_BLAS_ARRAYS_H

#include "base/random.h"
#include "support/support.h"
#include "weft/blas.h"

enum {
    MOST_ARRAYS = 8
};

typedef struct array {
    weft_buffer *buffer;
    bool floats;
    int64_t count;
    double *before;   /* what was uploaded */
    double *expected; /* the same, until the test changes it */
} array;

/* A handle, with the arrays of the test under way. */
typedef struct bench {
    weft_device *device;
    weft_blas *blas;
    weft_blas_precision precision;
    wf_random random;
    array arrays[MOST_ARRAYS];
    int array_count;
    double worst; /* the greatest error so far */
} bench;

/* Group set-ups that keep a bench in the state, and their tear-down. */
int set_up_single(void **state);
int set_up_double(void **state);
int set_up_double_double(void **state);
int tear_down_bench(void **state);

/* From -0.5 to 1, so that long sums do not cancel to nothing. */
double random_value(bench *self);

/* An array of NaNs. Fill `expected`, and upload it. */
array *new_array(bench *self, int64_t count);
void upload(bench *self, array *values);

array *array_of(bench *self, const double *values, int64_t count);
array *random_array(bench *self, int64_t count);
#define ARRAY(self, ...)                                                                           \
    array_of(self, (const double[]){__VA_ARGS__},                                                  \
             sizeof((const double[]){__VA_ARGS__}) / sizeof(double))

/* An element as it is on the device now. */
double element_of(const array *values, int64_t index);

/* Checks each array against `expected`, and frees it. An element that the test did not change must
 * be as it was. The others may be off by the precision's tolerance times the greatest of them. */
void check_arrays(bench *self, const char *what);
void drop_arrays(bench *self);

#endif
