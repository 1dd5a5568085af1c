/* ONNX models. docs/onnx.md lists the ops and the limits; weft/io.h opens a model by path.
 *
 * There are two ways to use one. A session runs it on arrays or buffers. weft_onnx_trace adds
 * it to a graph of your own, between other ops or under a loss.
 *
 * Any number of threads may use one weft_onnx at once. A session belongs to its device's thread. */
#ifndef WEFT_ONNX_H
#define WEFT_ONNX_H

#include "weft/formats.h"
#include "weft/program.h"

WEFT_BEGIN_DECLS

/* ---- The file, which needs no device and never changes once it is open ---- */

typedef struct weft_onnx weft_onnx;

typedef struct weft_onnx_options {
    /* Gives a file of external data, and is called once for each. `name` is relative to the model's
     * folder and has no "..". Without this, a model with external data is refused. */
    weft_status (*open_external)(const char *name, weft_bytes *bytes, void *user);
    void *user;
} weft_onnx_options;

/* Keeps `bytes`, and reads the weights from there. A model with ops that Weft lacks opens, so that
 * it can be described; see `unsupported`. */
WEFT_API weft_status weft_onnx_open(weft_bytes bytes, const weft_onnx_options *options,
                                    weft_onnx **onnx);
WEFT_API void weft_onnx_close(weft_onnx *onnx);

/* An input or an output, as the file declares it. */
typedef struct weft_onnx_port {
    const char *name;
    const char *dtype; /* as in weft_stored_tensor: "F32", "I64" ...; or "SEQUENCE" and the like */
    weft_shape shape;  /* a size that is left open is -1, and so is a rank that is */
    const char *size_names[WEFT_MAX_RANK]; /* of open sizes, such as "batch"; or NULL */
} weft_onnx_port;

typedef struct weft_onnx_op {
    const char *name; /* "Conv"; outside the standard set, with its domain in front */
    int count;
    bool supported;
} weft_onnx_op;

typedef struct weft_onnx_info {
    const weft_onnx_port *inputs; /* those that have no weight as their value */
    int input_count;
    const weft_onnx_port *outputs;
    int output_count;
    const weft_stored_tensor *weights; /* the main graph's initializers and constants */
    int weight_count;
    const weft_onnx_op *ops; /* in order of name */
    int op_count;
    const weft_metadata *metadata;
    int metadata_count;
    const char *producer;
    int opset;
    const char *unsupported; /* all that keeps Weft from running it, in one message; or NULL */
    /* The inputs that have a weight as their value. A session may be given others, by name. */
    const weft_onnx_port *optional_inputs;
    int optional_input_count;
} weft_onnx_info;

/* All of it lasts until the model is closed. */
WEFT_API const weft_onnx_info *weft_onnx_describe(const weft_onnx *onnx);

/* NULL if there is no such key. */
WEFT_API const char *weft_onnx_metadata(const weft_onnx *onnx, const char *key);

/* ---- Sessions ---- */

typedef struct weft_onnx_session weft_onnx_session;

typedef struct weft_onnx_session_options {
    int most_plans; /* kept at once; the one unused for longest goes. The default is 8. */
    uint64_t seed;  /* of random ops; with none, a model that draws numbers is refused */
    weft_compile_options compile;
} weft_onnx_session_options;

/* `onnx` must outlive the session. The weights go to the device once, at the first run. */
WEFT_API weft_status weft_onnx_session_create(const weft_onnx *onnx, weft_device *device,
                                              const weft_onnx_session_options *options,
                                              weft_onnx_session **session);
WEFT_API void weft_onnx_session_destroy(weft_onnx_session *session);

/* Runs the model and waits. An input is matched by its name or, if that is NULL, by its place, and
 * may have any type that converts to the model's. `outputs` gets the model's, in its order and with
 * its types; they last until the session's next run.
 *
 * New shapes get a new plan, but for a decoder's growing past, and so do new values of an input
 * that decides a shape or an axis. */
WEFT_API weft_status weft_onnx_session_run(weft_onnx_session *session,
                                           const weft_stored_tensor *inputs, int input_count,
                                           const weft_stored_tensor **outputs);

/* A tensor in host memory, or on the device. There every element has 32 bits: a float is an f32, an
 * integer an i32, and a bool 0 or 1. No double lies there. */
typedef struct weft_onnx_value {
    weft_stored_tensor tensor;
    weft_buffer *buffer; /* if it is not NULL, it has the elements, and `tensor` has no data */
} weft_onnx_value;

/* The same run, in which inputs may be on the device, and the outputs with those names stay there.
 * Each of these gets a new buffer, which is yours to destroy. An input's buffer may be destroyed as
 * soon as this returns. It waits only for what it reads, and for the model's checks. */
WEFT_API weft_status weft_onnx_session_run_values(weft_onnx_session *session,
                                                  const weft_onnx_value *inputs, int input_count,
                                                  const char *const *kept_names,
                                                  int kept_name_count,
                                                  const weft_onnx_value **outputs);

/* Makes the plan that a run on these inputs would, unless the session has it, and so compiles its
 * kernels. It runs only as much of the model as decides shapes. */
WEFT_API weft_status weft_onnx_session_prepare(weft_onnx_session *session,
                                               const weft_onnx_value *inputs, int input_count);

/* A program of the latest run, for its plan and its profile; NULL past the last. A run has several
 * if the host must see a result to go on, or if it replays a loop. */
WEFT_API weft_program *weft_onnx_session_stage(weft_onnx_session *session, int index);

/* The last of those, or NULL. */
WEFT_API weft_program *weft_onnx_session_program(weft_onnx_session *session);

/* ---- The model as a part of your graph ---- */

typedef struct weft_onnx_trace_options {
    /* The float weights become parameters, which a trainer updates. Otherwise they are constants,
     * which the compiler may fold. A model must be traced in the same way each time. */
    bool trainable;
} weft_onnx_trace_options;

/* Adds the model's ops to `graph`, and fills `outputs`. Both lists are in the order of
 * weft_onnx_describe, and as long as they are there. Every float type is f32 here, and every
 * integer type i32. An input that decides a shape or an axis must be a constant, and so must one
 * that arithmetic on doubles reads. If an index is outside its axis or an integer overflows in a
 * run, the next weft_program_read, weft_program_fetch or weft_trainer_report waits and says so.
 *
 * The weights become variables of the graph's model, under their own names in the present scope, so
 * all graphs of that model share one copy. Give each ONNX model its own weft_model, or its own
 * scope. Neither the graph nor the model needs `onnx` afterwards. A failure sticks to the graph. */
WEFT_API weft_status weft_onnx_trace(const weft_onnx *onnx, weft_graph *graph,
                                     const weft_tensor *inputs,
                                     const weft_onnx_trace_options *options, weft_tensor *outputs);

WEFT_END_DECLS

#endif
