/* Products with so few rows that reading the right operand is all their cost, as in decoding. */
#ifndef WF_KERNELS_MATMUL_MATVEC_H
#define WF_KERNELS_MATMUL_MATVEC_H

#include "kernels/fused.h"
#include "kernels/reduction_group.h"

/* How the threads share a right operand b [batch, k, n]. A reduction group takes one column of it,
 * or four, and neighbouring threads read neighbouring elements. */
typedef struct wf_matvec {
    bool along_k; /* how b lies, and so its vectors */
    int width;    /* of those */
    int64_t batches;
    int64_t columns; /* of one batch, as reduction groups take them */
    wf_reduction_group reducers;
    wf_reduction total; /* of f32, unless the caller gives it a type */
} wf_matvec;

wf_matvec wf_plan_matvec(const wf_target *target, const weft_shape *b, bool along_k, int width);

/* Declares the sizes that wf_begin_matvec does, with no code, and gives the number of workgroups.
 */
int64_t wf_size_matvec(wf_kernel *kernel, const wf_matvec *way);

/* The first opens main(), and defines `lane`, `batch` and `column`. The caller then leaves each
 * lane's share for `rows` rows in sum0, sum1 and so on. The second totals them, calls
 * store(batch, row, column, total) and closes main(). */
void wf_begin_matvec(wf_kernel *kernel, const wf_matvec *way);
void wf_end_matvec(wf_kernel *kernel, const wf_matvec *way, int64_t rows);

/* Whether a WF_MATMUL node gets this generator. Its sum is then never cut into parts. */
bool wf_suits_matvec(const wf_node *matmul);

wf_generator wf_generate_matvec;

/* Whether a WF_MATMUL is a few rows times dense weights [n, k], and so can become a WF_LINEAR. */
bool wf_suits_linear(const wf_target *target, const wf_node *matmul);

wf_generator wf_generate_linear;

#endif
