/* What the kernels for tensor cores share.
 *
 * Subgroup matrices are opaque, so all that goes in or out of them passes through workgroup memory.
 * A kernel has one array of it, `shared_memory`, of vec4u that hold eight f16 or four f32. */
#ifndef WF_KERNELS_COOPERATIVE_H
#define WF_KERNELS_COOPERATIVE_H

#include "kernels/encoding.h"

enum {
    WF_SHARED_ITEM_BYTES = 16 /* the bytes of a vec4u */
};

/* Rows of f16 on their way from a buffer, through registers, to workgroup memory. Both sizes are
 * powers of two. */
typedef struct wf_stage {
    const char *name;
    int rows, length;
    int threads;
} wf_stage;

/* In vec4u. An odd pitch spreads the rows of a matrix over all banks. */
static inline int wf_stage_pitch(const wf_stage *stage) {
    return stage->length / WF_HALVES | 1;
}

static inline int wf_stage_size(const wf_stage *stage) {
    return stage->rows * wf_stage_pitch(stage);
}

/* Whether a plan's products go through tensor cores. */
static inline bool wf_uses_tensor_cores(const wf_target *target) {
    return target->precision != WEFT_PRECISION_F32 && target->matrix.k > 0;
}

/* Declares workgroup memory of `size` vec4u, and the types Left, Right and Sum. It must come before
 * wf_begin_main, which then defines `subgroup` too. */
void wf_declare_matrices(wf_kernel *kernel, int size);

/* Emits the thread's place in the stage, and its registers. */
void wf_begin_stage(wf_kernel *kernel, const wf_stage *stage);

/* Fills the registers. `load` is a template for eight f16, from $row and $column of the stage. */
void wf_fetch_stage(wf_kernel *kernel, const wf_stage *stage, const char *load);

/* Moves the registers to workgroup memory, from `start` on. */
void wf_fill_stage(wf_kernel *kernel, const wf_stage *stage, const char *start);

/* An expression for a Left or a Right from workgroup memory. */
const char *wf_load_matrix(wf_kernel *kernel, const char *type, bool row_major, const char *start,
                           int pitch);

#endif
