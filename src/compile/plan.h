/* A plan: the steps of a run and the buffers that they use. It does not refer to its graph. */
#ifndef WF_COMPILE_PLAN_H
#define WF_COMPILE_PLAN_H

#include "graph/model.h"
#include "kernels/kernel.h"
#include "weft/plan.h"

typedef enum wf_buffer_use {
    WF_BUFFER_SCRATCH,
    WF_BUFFER_INPUT,
    WF_BUFFER_OUTPUT,
    WF_BUFFER_DATA,
    WF_BUFFER_VARIABLE
} wf_buffer_use;

/* The pieces of an input or an output are neighbours in the plan, in order. */
typedef struct wf_plan_buffer {
    wf_buffer_use use;
    int64_t bytes;
    weft_dtype dtype;
    int piece;
    const char *name;      /* of an input or an output */
    const void *data;      /* of a constant, as in host memory */
    wf_variable *variable; /* whose piece it is */
    bool is_written;       /* a run changes that variable */
} wf_plan_buffer;

/* A step as it would be with each tile that the autotuner may try. The first is the usual one. */
typedef struct wf_rivals {
    uint64_t key; /* of its tuning */
    int count;
    const char **tiles;                     /* their names */
    wf_launch *launches;                    /* whose buffers are not the plan's */
    int64_t binding_bytes[WF_MAX_BINDINGS]; /* of the first */
    weft_storage_type storage_types[WF_MAX_BINDINGS];
    int64_t parts;
} wf_rivals;

typedef struct wf_step {
    int wave; /* steps of one wave may run at once, so they share no buffer by turns */
    weft_plan_step info;
    wf_launch launch;
    int twin; /* the first step whose launch differs from this one's only in its buffers */
    int64_t *binding_offsets, *binding_bytes;
    const wf_rivals *rivals; /* only while its device is tuning, and if it has a tile */
} wf_step;

struct weft_plan {
    wf_arena arena;
    WF_LIST(wf_step *) steps;
    WF_LIST(wf_plan_buffer) buffers;
};

weft_status wf_plan_create(const weft_graph *graph, const wf_target *device,
                           const weft_compile_options *given, weft_plan **result);

#endif
