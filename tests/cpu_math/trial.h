/* Holds one of the CPU's kernels against plain loops. */
#ifndef TESTS_CPU_MATH_TRIAL_H
#define TESTS_CPU_MATH_TRIAL_H

#include <cmocka.h>

#include "base/size.h"
#include "cpu/math/math.h"

/* The memory that these give lasts until the end of the next expect(). Each piece is exactly as
 * large as was asked, so that AddressSanitizer sees any access beside it. */
void *zeros(int64_t count, size_t size);
float *random_floats(int64_t count); /* from -1 to 1 */

/* Encodes the values, and changes them to what they then decode as. */
const void *store_as(weft_storage_type storage, float *values, int64_t count);

int64_t random_in(int64_t least, int64_t most);

/* The place of an element. */
int64_t place_in(const wf_matrices *x, int64_t batch, int64_t row, int64_t column);

typedef void kernel(wf_pool *pool, const void *problem, float *result);

/* With each instruction set that the machine has, the kernel gives these values, and the same bits
 * on 1, 3 and 8 threads. A NaN stands for any value. */
void expect(kernel *run, const void *problem, const double *expected, int64_t count,
            double tolerance);

/* A sink that adds each block to a result [., rows, columns] of zeros, so that a block that comes
 * twice shows. On three threads it is given no room, and otherwise `room`. */
typedef struct collector {
    float *result, *room;
    int64_t rows, columns;
} collector;

wf_sink collect(const wf_pool *pool, collector *into);

void products_of_any_shape_and_layout(void **state);
void products_with_every_storage_type(void **state);
void products_with_triangles(void **state);
void convolutions_of_any_window(void **state);
void convolutions_of_many_blocks(void **state);
void attention_and_its_gradient(void **state);
void attention_over_pages(void **state);

#endif
