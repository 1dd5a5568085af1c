/* What the routines are made of. Each function adds steps to a call; operands have been checked. */
#ifndef WF_BLAS_KERNELS_H
#define WF_BLAS_KERNELS_H

#include "blas/call.h"

/* map.c: the elements of one or two vectors, each on its own. */

typedef struct wf_factor {
    wf_scalar value;
    wf_array times, over; /* single elements, where they have a buffer */
} wf_factor;

void wf_add_axpby(wf_call *call, const wf_factor *alpha, const wf_array *x, const wf_factor *beta,
                  const wf_array *y);
void wf_add_scal(wf_call *call, wf_scalar alpha, const wf_array *x);
void wf_add_copy(wf_call *call, const wf_array *x, const wf_array *y);
void wf_add_swap(wf_call *call, const wf_array *x, const wf_array *y);

/* (x, y) = h (x, y), with h by rows. */
void wf_add_rotation(wf_call *call, const wf_array *x, const wf_array *y, const double h[4]);

/* The next piece of two vectors for one kernel to take, from `begin`: as much as can be bound, and
 * as vec4s if `wide` is then set. `y` may be NULL. */
wf_span wf_next_piece(const wf_call *call, const wf_array *x, const wf_array *y, int64_t begin,
                      bool *wide);

/* totals.c: one number from one or two vectors. */

typedef enum wf_total {
    WF_TOTAL_DOT,
    WF_TOTAL_FLOAT_DOT,  /* of floats; the result is a float or a double, by its element_bytes */
    WF_TOTAL_MAGNITUDES, /* this and the next are real */
    WF_TOTAL_NORM,
    WF_TOTAL_GREATEST
} wf_total;

/* Only products have `y`, and only a float dot adds `addend`. */
void wf_add_total(wf_call *call, wf_total total, const wf_array *x, const wf_array *y,
                  double addend, const wf_array *result);

/* elements.c: the elements of a matrix, each on its own. */

/* c = alpha (the sum of `count` parts) + beta c. The parts are the batches of `parts`, with those
 * of c within each. Where c is larger than they are, they count as zeros. */
void wf_add_sum_of_parts(wf_call *call, wf_scalar alpha, const wf_array *parts, int64_t count,
                         wf_scalar beta, const wf_array *c);

/* c *= beta, where zero does not read and one does nothing. */
void wf_add_scaling(wf_call *call, wf_scalar beta, const wf_array *c);

/* A copy in scratch, with both triangles of a matrix that has one. With `padded`, zeros make its
 * lines whole vec4s. */
wf_array wf_add_scratch_copy(wf_call *call, wf_scratch purpose, const wf_array *array, bool padded);

/* The lines of that copy, as rows with no buffer yet. */
wf_array wf_copy_of(const wf_call *call, const wf_array *array, bool padded);

/* After c = alpha a b for a triangular a: works out again each element that is not finite, without
 * the zeros that a tile has in place of the other triangle. */
void wf_add_triangle_repair(wf_call *call, wf_scalar alpha, const wf_array *a, const wf_array *b,
                            const wf_array *c);

/* a += alpha x y', and with `mirrored` also the mirror image of that. */
void wf_add_outer_product(wf_call *call, wf_scalar alpha, const wf_array *x, const wf_array *y,
                          bool mirrored, const wf_array *a);

/* matvec.c and product.c: c = alpha a b + beta c, for a vector b and for a matrix. */

void wf_add_matvec(wf_call *call, wf_scalar alpha, wf_array a, wf_array x, wf_scalar beta,
                   wf_array y);
void wf_add_product(wf_call *call, wf_scalar alpha, wf_array a, wf_array b, wf_scalar beta,
                    wf_array c);

/* solve.c: b = a^-1 b for a triangular a, which for more than one column is not banded or packed.
 */

void wf_add_solve(wf_call *call, wf_array a, wf_array b);

/* Those that the routines use, which come from the functions above or from on_cpu.c. */
typedef struct wf_blas_kernels {
    __typeof__(wf_add_axpby) *axpby;
    __typeof__(wf_add_scal) *scal;
    __typeof__(wf_add_copy) *copy;
    __typeof__(wf_add_swap) *swap;
    __typeof__(wf_add_rotation) *rotation;
    __typeof__(wf_add_total) *total;
    __typeof__(wf_add_scaling) *scaling;
    __typeof__(wf_add_scratch_copy) *scratch_copy;
    __typeof__(wf_add_triangle_repair) *triangle_repair;
    __typeof__(wf_add_outer_product) *outer_product;
    __typeof__(wf_add_matvec) *matvec;
    __typeof__(wf_add_product) *product;
    __typeof__(wf_add_solve) *solve;
} wf_blas_kernels;

extern const wf_blas_kernels wf_blas_on_cpu;

#endif
