/* A kernel of the CPU backend, as the code of its anchor sees it. Work is cut into tasks by the
 * shapes alone, so results do not depend on the number of threads. */
#ifndef WF_CPU_KERNEL_H
#define WF_CPU_KERNEL_H

#include "cpu/chain.h"
#include "cpu/math/math.h"

enum {
    /* About how many elements a task has: some microseconds of work, in the second-level cache. */
    WF_TASK_ELEMENTS = 8192
};

typedef struct wf_cpu_input {
    weft_shape shape;
    weft_dtype dtype;
    const wf_chain *prologue; /* of one that is read in runs */
    const wf_source *source;  /* of any other */
    wf_matrices matrices;     /* of one that is read as those; with no data */
    bool is_all_ones;
} wf_cpu_input;

typedef struct wf_cpu_kernel wf_cpu_kernel;

/* One run of a kernel. It is the argument of the kernel's tasks. */
typedef struct wf_cpu_call {
    const wf_cpu_kernel *kernel;
    void *const *bindings;
    wf_pool *pool;
} wf_cpu_call;

typedef void wf_cpu_anchor(wf_cpu_call *call);

/* It does not refer to the graph. */
struct wf_cpu_kernel {
    wf_host_kernel host;
    wf_cpu_anchor *run;
    /* Of the anchor, or with none of what is stored. */
    wf_op op;
    weft_dtype dtype;
    weft_shape shape;
    int64_t count;
    weft_storage_type storage;
    wf_attributes attributes;
    const wf_cpu_input *inputs;
    int input_count;
    int results[WF_MAX_RESULTS]; /* their bindings */
    const wf_chain *epilogue;
};

/* The elements of an input that kernel.c lists as dense. */
const void *wf_dense_input(const wf_cpu_call *call, int index);

/* An input that it lists as matrices. */
wf_matrices wf_matrix_input(const wf_cpu_call *call, int index);

/* Any other input, as wf_read_source gives it. */
static inline const wf_word *wf_read_input(const wf_cpu_call *call, int index, int64_t first,
                                           int64_t count, wf_word *room) {
    return wf_run_prologue(call->kernel->inputs[index].prologue, call->bindings, first, count,
                           room);
}

/* The buffer for a result. That for the first is the epilogue's to change. */
static inline void *wf_result_buffer(const wf_cpu_call *call, int index) {
    return call->bindings[call->kernel->results[index]];
}

/* Runs the epilogue on elements of that buffer; or on all of them, with the pool. */
void wf_finish_elements(const wf_cpu_call *call, int64_t first, int64_t count);
wf_cpu_anchor wf_finish_all;

/* How many items of `size` elements make a task. */
static inline int64_t wf_items_in_a_task(int64_t size) {
    return wf_max(WF_TASK_ELEMENTS / size, 1);
}

/* Shares `count` elements out among the pool's threads, in whole items of `size`. */
typedef void wf_cpu_share(const wf_cpu_call *call, int64_t first, int64_t count);
void wf_share_out(const wf_cpu_call *call, wf_cpu_share *work, int64_t count, int64_t size);

wf_cpu_anchor wf_run_matmul, wf_run_routed_matmul, wf_run_conv, wf_run_flash,
    wf_run_flash_gradients, wf_run_paged_attention;
wf_cpu_anchor wf_run_reduce, wf_run_scan;
wf_cpu_anchor wf_run_sort, wf_run_search, wf_run_segment_sum, wf_run_assign_rows;
wf_cpu_anchor WF_VARIANTS(wf_run_rows), WF_VARIANTS(wf_run_dilate);

#endif
