/* The kernel of a WF_LINEAR: a few rows of x times weights of any storage type.
 *
 * A workgroup stages a chunk of x in workgroup memory, with its norm worked out. Each reduction
 * group then takes a few columns, and its lanes read their weights once, a load at a time. With
 * integer dot products x is staged as bytes, with a scale for each run. */
#ifndef WF_KERNELS_MATMUL_LINEAR_H
#define WF_KERNELS_MATMUL_LINEAR_H

#include "kernels/fused.h"
#include "kernels/reduction_group.h"

typedef struct wf_linear {
    wf_kernel *kernel;
    const wf_node *node;
    wf_linear_fusion fusion;
    weft_storage_type type; /* of the weights */
    int rows;
    int64_t length; /* of a row */
    int load;       /* the weights in one: a pair of runs, or 16 bytes of floats */
    int chunk;      /* the loads whose x is staged at once; a multiple of the lanes */
    int columns;    /* of a reduction group */
    bool in_bytes;
    wf_reduction_group reducers;
} wf_linear;

/* The workgroup memory that one load's share of a row takes. */
int wf_staged_bytes(const wf_linear *linear);

/* Declares that memory, and the functions that fill and multiply it:
 *
 *   fn staged(row: u32, load: u32) -> Staged
 *   fn times(weights: Weights, x: Staged) -> f32 */
void wf_declare_staging(const wf_linear *linear);

/* Emits, in main(), the moments of the rows; and the staging of the chunk from load `first` on. */
void wf_emit_row_moments(const wf_linear *linear);
void wf_emit_staging(const wf_linear *linear);

#endif
