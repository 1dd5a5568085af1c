/* The mean and the deviation of a row, which LayerNorm and RMSNorm need. */
#ifndef WF_KERNELS_MOMENTS_H
#define WF_KERNELS_MOMENTS_H

#include "kernels/reduction_group.h"

typedef struct wf_norm_row {
    wf_reduction_group reducers; /* already declared for sums */
    int width;                   /* of a load */
    const char *element;         /* the load at `column` */
    const char *first;           /* the load at 0 */
    const char *length;
} wf_norm_row;

/* Emits `unit`, `mean` and `scale` for a node with WF_STANDARDIZE's attributes. An element x then
 * becomes (x * unit - mean) * scale, and 1 / deviation is scale * unit. */
void wf_emit_moments(wf_kernel *kernel, const wf_node *norm, const wf_norm_row *row);

#endif
