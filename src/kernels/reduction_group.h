/* A reduction group: the threads of a workgroup that reduce one row or column together. The order
 * in which they combine their values is fixed, so results repeat. */
#ifndef WF_KERNELS_REDUCTION_GROUP_H
#define WF_KERNELS_REDUCTION_GROUP_H

#include "kernels/operand.h"

typedef struct wf_reduction_group {
    int lanes;   /* its threads; a power of two */
    int spacing; /* between them in the workgroup */
    int threads; /* of the whole workgroup */
} wf_reduction_group;

/* For `rows` rows of `length` loads each, with neighbouring threads on neighbouring elements. */
wf_reduction_group wf_row_reducers(const wf_target *target, int64_t rows, int64_t length);

/* For `columns` side by side, each `length` deep, with neighbouring threads on neighbouring
 * columns. */
wf_reduction_group wf_column_reducers(const wf_target *target, int64_t columns, int64_t length);

/* About how many threads keep the device busy. */
int64_t wf_busy_threads(const wf_target *target);

/* What a reduction combines. */
typedef struct wf_reduction {
    wf_combiner combiner;
    weft_dtype dtype;
    int width;
    /* For values of any other WGSL type: its name, and a function that combines two. */
    const char *type, *function;
} wf_reduction;

/* Declares what wf_group_total calls. It must come before wf_begin_main. */
void wf_declare_reducers(wf_kernel *kernel, wf_reduction_group reducers, wf_reduction reduction);

/* Expressions: the value that changes nothing; two names combined; the lanes of a vector combined;
 * and a name combined over the reduction group, which every thread must reach and every thread
 * gets. */
const char *wf_identity(wf_kernel *kernel, wf_reduction reduction);
const char *wf_combine(wf_kernel *kernel, wf_reduction reduction, const char *a, const char *b);
const char *wf_combine_lanes(wf_kernel *kernel, wf_reduction reduction, const char *vector);
const char *wf_group_total(wf_kernel *kernel, wf_reduction_group reducers, wf_reduction reduction,
                           const char *value);

/* Emits `let <name>`: `term` combined over `column` from `begin` (NULL is 0) to `end`, by a row
 * reduction group. `term` has the reduction's width, and the result is a scalar. The thread's place
 * in its reduction group is `lane`. */
void wf_emit_row_total(wf_kernel *kernel, wf_reduction_group reducers, wf_reduction reduction,
                       const char *name, const char *term, const char *begin, const char *end);

/* Into how many parts to cut a reduction of x [outer, length, inner]. */
int64_t wf_reduce_parts(const wf_target *target, const weft_shape *shape);

#endif
