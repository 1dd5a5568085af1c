/* Tracing a model: each node becomes ops of the tensor graph, at the sizes of its inputs. Every
 * failure is the graph's mistake. */
#ifndef WF_ONNX_TRACER_H
#define WF_ONNX_TRACER_H

#include "graph/ops/compose.h"
#include "onnx/file.h"
#include "onnx/stage.h"

enum {
    WF_ONNX_SMALL = 64, /* elements, up to which constants are folded at once, as shapes are */
    WF_ONNX_EXACT_INTEGERS = 1 << 24, /* f32 holds all up to this */
    WF_ONNX_MOST_GIB = 1              /* of the tracer's own memory */
};

/* How a value differs from the true one, in a plan for a growing past. See padding.h. */
typedef struct wf_onnx_padding {
    int axis;           /* which ends in padding, counted from the back; or 0 */
    bool is_zero;       /* that padding is; otherwise it may hold anything */
    weft_tensor packed; /* the input of the plan that it is, if any */
    weft_tensor slacks; /* of a constant that lists sizes: how many slacks each is too large by */
} wf_onnx_padding;

/* A tensor, a sequence of tensors, or neither for what is left out. */
typedef struct wf_onnx_value {
    weft_tensor tensor;
    const wf_onnx_type *type;
    bool is_sequence;
    int count;
    const weft_tensor *items;
    /* The tensor of the file that has its elements, if they never change. A large one has no
     * `tensor` until wf_onnx_resolve, since an op may rather read it in a form of its own. */
    const wf_onnx_tensor *weight;
    wf_onnx_padding padding;
} wf_onnx_value;

/* What the host knows of a tensor. Its integers do not wrap. */
typedef struct wf_onnx_note {
    const double *values;
    const char *too_wide; /* if 32 bits may not hold them, the message if the device reads them */
    bool rounds;          /* it is a double as f32, so its input may be too wide */
    /* As wf_onnx_classify finds, it depends on an input; on the turn of a replayed loop. */
    bool varies, turns;
    bool is_held; /* in `place`, for the stages to come */
    wf_onnx_place place;
} wf_onnx_note;

/* A condition that a run must not meet, if it computes `guarded`. */
typedef struct wf_onnx_check {
    weft_tensor guarded;
    weft_tensor is_bad;
    const char *message;
    bool is_made; /* by a stage */
} wf_onnx_check;

typedef struct wf_onnx_tracer {
    weft_graph *graph;
    wf_onnx_run *run; /* NULL in the caller's graph */
    bool trainable;
    weft_tensor slack; /* an i32 input, if the plan is padded */
    wf_arena arena;
    uint64_t bytes;
    int64_t steps;
    WF_LIST(wf_onnx_note) notes; /* by node */
    WF_LIST(wf_onnx_check) checks;
    bool has_blamed; /* the mistake names its node */
    const struct wf_onnx_position *position;
    int classified; /* nodes */
    int readbacks;
    bool is_in_body; /* of a loop that is to be replayed */
} wf_onnx_tracer;

/* The values of one call of a body. */
typedef struct wf_onnx_frame {
    const wf_onnx_body *body;
    wf_onnx_value *values;        /* by slot */
    const struct wf_call *caller; /* of a function */
} wf_onnx_frame;

/* The node that is being traced, within those of the graphs around it. */
typedef struct wf_onnx_position {
    const struct wf_onnx_position *outer;
    const wf_onnx_frame *frame;
    const wf_onnx_graph *graph;
    int node;
} wf_onnx_position;

/* ---- budget.c ---- */

/* Counts towards the limit on a trace's memory; false if it is passed. */
bool wf_onnx_spend(wf_onnx_tracer *tracer, int64_t count, size_t item_size);

/* Zeroed memory that counts so, and lasts as long as the tracer; or NULL. */
void *wf_onnx_room(wf_onnx_tracer *tracer, int64_t count, size_t item_size);
#define WF_ROOM(tracer, type, count) ((type *)wf_onnx_room(tracer, count, sizeof(type)))

/* Counts towards the limit on a trace's length; false once there is any mistake. */
bool wf_onnx_step(wf_onnx_tracer *tracer);

/* ---- trace.c ---- */

/* Traces a graph of the frame's body. The lists are as long as the graph's. */
void wf_onnx_trace_graph(wf_onnx_tracer *tracer, const wf_onnx_frame *frame,
                         const wf_onnx_graph *graph, const wf_onnx_value *inputs,
                         wf_onnx_value *outputs);

/* Traces a whole model on its input tensors; in a session these include the optional ones, which
 * may be NULL. Gives its outputs, which are tensors, or NULL. */
const wf_onnx_value *wf_onnx_trace_model(wf_onnx_tracer *tracer, const weft_onnx *onnx,
                                         const weft_tensor *tensors);

/* ---- constants.c ---- */

/* A constant that keeps its exact `values`, which must last. */
weft_tensor wf_onnx_constant(wf_onnx_tracer *tracer, const char *name, weft_dtype dtype,
                             weft_shape shape, const double *values);

/* The same for doubles, which stay exact on the host. */
weft_tensor wf_onnx_double_constant(wf_onnx_tracer *tracer, const char *name, weft_shape shape,
                                    const double *values);

/* Whether a type of the device holds the value exactly. */
bool wf_onnx_fits(weft_dtype dtype, double value);

/* NULL with no memory. */
wf_onnx_note *wf_onnx_note_of(wf_onnx_tracer *tracer, weft_tensor x);

static inline bool wf_onnx_is_constant(weft_tensor x) {
    return x->op == WF_CONSTANT || x->op == WF_DATA;
}

/* By node, whether `roots` need it; or NULL, as when they need a constant that is too wide. */
const bool *wf_onnx_find_needed(wf_onnx_tracer *tracer, const weft_tensor *roots, int count);

/* Adds the checks that guard those nodes to the graph. */
void wf_onnx_add_checks(wf_onnx_tracer *tracer, const bool *needed);

/* ---- weights.c ---- */

/* A tensor of the file, as a constant, a variable or one that is yet to be resolved. */
wf_onnx_value wf_onnx_weight(wf_onnx_tracer *tracer, const wf_onnx_tensor *tensor);

/* Gives the value's tensor, which is NULL only if it is left out or a sequence. */
weft_tensor wf_onnx_resolve(wf_onnx_tracer *tracer, wf_onnx_value *value);

/* Whether these are the levels of a weight that is worth storing in blocks. */
bool wf_onnx_is_narrow(const wf_onnx_tensor *weight);

/* Such a weight as f32, less `*offset`; or NULL if its rows are too short. */
weft_tensor wf_onnx_levels(wf_onnx_tracer *tracer, const wf_onnx_tensor *weight, double *offset);

/* (levels - zeros) * scales, where each `block` values along the middle axis of `shape` share the
 * last two. Those are one number, or [outer, blocks, inner], or left out. */
typedef struct wf_onnx_quantized {
    const wf_onnx_tensor *levels, *scales, *zeros;
    weft_shape shape; /* [outer, length, inner] */
    int64_t block;
    int bits;    /* of a level, or of a zero point that is no float; fewer than 8 share a byte */
    double zero; /* with no `zeros` */
    int64_t zeros_in_row; /* the blocks, and any that pad them to whole bytes */
} wf_onnx_quantized;

/* That as a view of a variable in blocks; or NULL if no storage type holds it exactly. The caller
 * has checked the sizes. */
weft_tensor wf_onnx_pack(wf_onnx_tracer *tracer, const wf_onnx_quantized *weight);

/* ---- evaluate.c ---- */

/* Works a small tensor out on the host; NULL, and no mistake, if that cannot be done. */
const double *wf_onnx_evaluate(wf_onnx_tracer *tracer, weft_tensor x);

/* The same at any size, and with no rounding to f32, for the nodes from `first` on. */
const double *wf_onnx_evaluate_doubles(wf_onnx_tracer *tracer, weft_tensor x, int first);

/* ---- cut.c ---- */

/* What a stage is to compute. They become the results of its pass, in order. */
typedef struct wf_onnx_cut {
    const weft_tensor *results;
    int count;
    int first_node; /* earlier ones that depend on a turn are of other loops */
    /* For a loop's body, whose results are its next states and then its slices: the stand-ins for
     * the states, of which the first is the turn, and their first values, which are held. */
    const weft_tensor *states, *firsts;
    int state_count;
    int64_t turns;
} wf_onnx_cut;

/* Adds a pass to the run's plan; false if there is a mistake. */
bool wf_onnx_add_stage(wf_onnx_tracer *tracer, const wf_onnx_cut *cut);

/* A node for what lies in that place. */
weft_tensor wf_onnx_add_held(wf_onnx_tracer *tracer, weft_dtype dtype, weft_shape shape,
                             wf_onnx_place place);

/* Gives the notes of all nodes so far. They move when one is added. */
wf_onnx_note *wf_onnx_classify(wf_onnx_tracer *tracer);

/* What `x` is a view of, or itself. */
static inline weft_tensor wf_onnx_base_of(weft_tensor x) {
    while (wf_class_of(x) == WF_CLASS_VIEW)
        x = x->inputs[0];
    return x;
}

/* ---- readback.c ---- */

/* The values of a tensor that decides a shape, from the host or else from the device; or NULL. */
const double *wf_onnx_values(wf_onnx_tracer *tracer, weft_tensor x);

/* ---- replay.c ---- */

typedef struct wf_onnx_loop {
    int64_t turns;
    weft_tensor *states; /* their first values, which become their last */
    int state_count;
    weft_tensor *stacks; /* each becomes the slices of all turns, along a new first axis */
    int stack_count;
    /* Replaces the states by their next values, and gives the slices; false if it cannot. */
    bool (*trace)(void *user, weft_tensor turn, weft_tensor *states, weft_tensor *slices);
    void *user;
} wf_onnx_loop;

/* Has a session run the loop as one compiled body. If this gives false, the loop's lists are as
 * they were, and the caller must write it out. */
bool wf_onnx_replay(wf_onnx_tracer *tracer, const wf_onnx_loop *loop);

#endif
