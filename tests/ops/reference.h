/* Plain double-precision versions of the ops, which share no code with the library's. */
#ifndef TESTS_OPS_REFERENCE_H
#define TESTS_OPS_REFERENCE_H

#include "weft/shape.h"

typedef struct array {
    weft_shape shape;
    int64_t count;
    double *data;
} array;

/* Arrays are zeros at first, and live until those made since a mark are freed together. */
array new_array(weft_shape shape);
int mark_arrays(void);
void free_arrays(int mark);

array ref_map(array x, double (*function)(double));
array ref_zip(array a, array b, double (*function)(double, double));
array ref_broadcast(array x, weft_shape shape);
array ref_reshape(array x, weft_shape shape);
array ref_permute(array x, weft_axes order);
array ref_transpose(array x); /* the last two axes */
array ref_slice(array x, int axis, int64_t start, int64_t step, int64_t length);
array ref_concat(array a, array b, int axis);
array ref_gather(array x, int axis, array indices);
array ref_reduce(array x, weft_axes axes, bool keep_axes, double (*function)(double, double),
                 double identity);
array ref_matmul(array a, array b); /* both of rank 2 or more */
array ref_softmax(array x, int axis);
array ref_scale(array x, double factor);

double ref_add(double a, double b);
double ref_sub(double a, double b);
double ref_mul(double a, double b);
double ref_div(double a, double b);

#endif
