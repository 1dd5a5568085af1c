/* A session runs a model in stages, each of which is one program. A stage ends where the host must
 * see a result to go on, and before and after a loop that is replayed. Most models have just one.
 */
#ifndef WF_ONNX_STAGE_H
#define WF_ONNX_STAGE_H

#include "runtime/scratch.h"
#include "runtime/storage.h"
#include "weft/onnx.h"

enum {
    WF_ONNX_GIVEN = -1
};

/* Where a tensor lies between stages: a result of a pass, or with WF_ONNX_GIVEN an input of the
 * model. */
typedef struct wf_onnx_place {
    int pass, index;
} wf_onnx_place;

/* Plans share a stage whose graph is the same. */
typedef struct wf_onnx_stage {
    struct wf_onnx_stage *next;
    int position; /* in its plans */
    uint64_t recipe;
    int users;
    weft_program *program;
    int input_count;
    /* The results of a loop's body are variables of its own: the states, and then the stacks. */
    wf_arena arena;
    wf_variable *variables;
    int variable_count, state_count;
} wf_onnx_stage;

/* All the stages of a session. Those at one position of their plans never meet in a run, so they
 * share their buffers. */
typedef struct wf_onnx_stages {
    weft_model *model;
    weft_compile_options options;
    wf_onnx_stage *first;
    wf_arena arena;
    WF_LIST(wf_scratch *) buffers; /* by position */
} wf_onnx_stages;

/* A stage in a plan. */
typedef struct wf_onnx_pass {
    wf_onnx_stage *stage;
    const wf_onnx_place *sources; /* of its first states, and then of its inputs */
    int64_t turns;
} wf_onnx_pass;

typedef struct wf_onnx_passes {
    wf_arena arena;
    WF_LIST(wf_onnx_pass) list;
} wf_onnx_passes;

/* One run of a session. */
typedef struct wf_onnx_run {
    const weft_onnx_value *inputs; /* with the model's types; one that is left out has no name */
    int input_count;
    uint64_t number;
    wf_onnx_stages *stages;
    wf_onnx_passes *passes; /* of its plan, which may be in the making */
    int passes_done;
    bool *decides;  /* for each input, whether the trace has depended on its values */
    bool is_random; /* it has depended on random numbers */
    /* If its plan is padded: that axis of each input, or 0. The slack then follows the inputs. */
    const int *padded_axes;
    int32_t slack;
    wf_arena *arena; /* for what lasts until the next run */
} wf_onnx_run;

/* The name of a stage's "input" or "output". */
typedef struct wf_onnx_port_name {
    char text[sizeof "output -2147483648"];
} wf_onnx_port_name;

wf_onnx_port_name wf_onnx_name_port(const char *kind, int index);

/* Appends a pass to the run's plan, and takes over its stage, which is from malloc. That gets the
 * program of `graph`, unless it is `shareable` and the session has its like. */
weft_status wf_onnx_add_pass(wf_onnx_run *run, wf_onnx_pass pass, const weft_graph *graph,
                             bool shareable);

/* Also frees the stages that no other plan has. */
void wf_onnx_free_passes(wf_onnx_stages *stages, wf_onnx_passes *passes);

/* Queues the passes that are not done, and fails with the message of the first check that is met.
 */
weft_status wf_onnx_advance(wf_onnx_run *run);

/* A result of a pass. It lasts until the next run. */
weft_status wf_onnx_find_result(const wf_onnx_run *run, wf_onnx_place place, wf_storage *result);

#endif
