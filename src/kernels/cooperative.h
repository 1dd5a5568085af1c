/* What the kernels for tensor cores share.
 *
 * Operands reach cooperative matrices through workgroup memory, and results leave through it. A
 * kernel has one array of it, `shared_memory`, of vec4u that hold eight halves or four f32. */
#ifndef WF_KERNELS_COOPERATIVE_H
#define WF_KERNELS_COOPERATIVE_H

#include "kernels/encoding.h"

enum {
    WF_SHARED_ITEM_BYTES = 16 /* of a vec4u */
};

/* Rows of halves on their way from a buffer, through registers, to workgroup memory. Both sizes are
 * multiples of 8. */
typedef struct wf_stage {
    const char *name;
    int rows, length;
    int threads;
    int pitch;    /* in vec4u; 0 for the least */
    bool in_runs; /* registers hold Run16s, which become halves on their way out */
} wf_stage;

/* An odd pitch spreads the rows of a matrix over all banks. */
static inline int wf_stage_pitch(const wf_stage *stage) {
    return stage->pitch ? stage->pitch : stage->length / WF_HALVES | 1;
}

static inline int wf_stage_size(const wf_stage *stage) {
    return stage->rows * wf_stage_pitch(stage);
}

/* Declares `size` vec4u of workgroup memory, and the types Left, Right and Sum. It must come before
 * wf_begin_main. */
void wf_declare_matrices(wf_kernel *kernel, int size);

/* Emits the thread's place in the stage, and its registers. */
void wf_begin_stage(wf_kernel *kernel, const wf_stage *stage);

/* Fills the registers. `load` is a template for eight halves, from $row and $column of the stage.
 */
void wf_fetch_stage(wf_kernel *kernel, const wf_stage *stage, const char *load);

/* Moves the registers to workgroup memory, from `start` on. */
void wf_fill_stage(wf_kernel *kernel, const wf_stage *stage, int start);

/* Those use set 0 of the registers. A loop that fetches further ahead declares more. */
void wf_declare_registers(wf_kernel *kernel, const wf_stage *stage, int set);
void wf_move_registers(wf_kernel *kernel, const wf_stage *stage, int to, int from);

/* A patch is the part of a stage of which each thread has one vector. */
int wf_patch_count(const wf_stage *stage);
void wf_fetch_patch(wf_kernel *kernel, const wf_stage *stage, int set, int index, const char *load);
void wf_fill_patch(wf_kernel *kernel, const wf_stage *stage, int set, int index, int start);

/* An expression for a Left or a Right from workgroup memory. */
const char *wf_load_matrix(wf_kernel *kernel, const char *type, bool row_major, const char *start,
                           int pitch);

/* Opens a loop that the driver must not unroll. It would move the loads that run a step ahead back
 * to where they are needed. */
void wf_begin_rolled_loop(wf_kernel *kernel, const char *head);

/* A strip is a row of Sums that is `columns` wide, named <name>_0, <name>_<n> and so on. Each
 * subgroup sends its own through workgroup memory, of which it takes wf_strip_size vec4u and which
 * nothing else may use any more. `store` is a template for a vec4f $value at $row and $column. */
int wf_strip_size(const wf_matrix_shape *matrix, int columns);
void wf_emit_strip(wf_kernel *kernel, const char *name, int columns, const char *store);

#endif
