/* A model as its file has it, and the steps that open one. Text is never NULL. */
#ifndef WF_ONNX_FILE_H
#define WF_ONNX_FILE_H

#include "onnx/types.h"
#include "onnx/wire.h"
#include "weft/onnx.h"

/* docs/onnx.md states these. */
enum {
    WF_ONNX_FIRST_OPSET = 7,
    WF_ONNX_LAST_OPSET = 27,
    WF_ONNX_DEEPEST = 32,         /* subgraphs and calls of functions, within each other */
    WF_ONNX_MOST_PARTS = 1 << 21, /* nodes, names, attributes and tensors in a file */
    WF_ONNX_MOST_STEPS = 1 << 18, /* nodes, once functions and loops are written out */
    WF_ONNX_MOST_FILES = 1 << 12  /* of external data */
};

enum {
    WF_NO_SLOT = -1
};

/* Where a value's name stands. Each value of a body has a slot of its own. */
typedef struct wf_onnx_name {
    const char *text;
    int slot; /* none for an input or an output that is left out */
} wf_onnx_name;

typedef WF_LIST(wf_onnx_name) wf_onnx_names;

typedef struct wf_onnx_tensor {
    weft_stored_tensor stored; /* once it is linked, no other tensor of the model has its name */
    const wf_onnx_type *type;
    int slot; /* of an initializer */
} wf_onnx_tensor;

/* A single number or text is a list of one. */
typedef struct wf_onnx_attribute {
    const char *name;
    const char *reference; /* in a function, the caller's attribute that this stands for */
    WF_LIST(int64_t) ints;
    WF_LIST(double) floats;
    WF_LIST(const char *) texts;
    wf_onnx_tensor *tensor;
    struct wf_onnx_graph *graph;
} wf_onnx_attribute;

typedef WF_LIST(wf_onnx_attribute *) wf_onnx_attributes;

typedef struct wf_onnx_node {
    const char *name;
    const char *op_name; /* "domain.Type:overload", or as much of that as there is */
    wf_onnx_names inputs, outputs;
    wf_onnx_attributes attributes;
    /* What it calls. With neither it is not supported. */
    const struct wf_onnx_op *op;
    struct wf_onnx_body *function;
} wf_onnx_node;

typedef WF_LIST(weft_onnx_port) wf_onnx_ports;

typedef struct wf_onnx_graph {
    WF_LIST(wf_onnx_node *) nodes; /* once it is linked, each comes after those that it needs */
    WF_LIST(wf_onnx_tensor *) initializers;
    wf_onnx_names inputs, outputs;
    wf_onnx_ports input_ports, output_ports; /* none for a function */
    /* Taken out of those inputs, since they have initializers, whose slots they name. */
    wf_onnx_names optional_inputs;
    wf_onnx_ports optional_ports;
} wf_onnx_graph;

/* The model's main graph or a function, with the subgraphs in it. */
typedef struct wf_onnx_body {
    const char *name; /* as a node's op_name */
    wf_onnx_graph graph;
    wf_onnx_attributes defaults;
    int opset; /* 0 if it uses no standard op */
    int slot_count;
    /* With all that it calls. */
    int64_t steps;
    int depth;
    bool is_being_measured;
} wf_onnx_body;

typedef struct wf_onnx_external {
    const char *name;
    weft_bytes bytes;
} wf_onnx_external;

struct weft_onnx {
    wf_arena arena;
    weft_bytes bytes;
    WF_LIST(wf_onnx_external) externals;
    wf_onnx_body main;
    WF_LIST(wf_onnx_body *) functions;
    WF_LIST(wf_onnx_node *) all_nodes;
    WF_LIST(wf_onnx_tensor *) all_tensors;
    WF_LIST(weft_metadata) metadata;
    bool has_sparse_tensors;
    weft_onnx_info info;
};

/* A session's inputs are those that the model needs, and then the optional ones. */
static inline int wf_onnx_count_inputs(const weft_onnx_info *info) {
    return info->input_count + info->optional_input_count;
}

static inline const weft_onnx_port *wf_onnx_input_port(const weft_onnx_info *info, int index) {
    return index < info->input_count ? &info->inputs[index]
                                     : &info->optional_inputs[index - info->input_count];
}

typedef struct wf_onnx_reader {
    wf_wire_reader wire;
    weft_onnx *onnx;
    weft_onnx_options options;
    int parts; /* so far */
    int depth;
} wf_onnx_reader;

/* ---- The steps, in order. Each leaves a fault in the reader. ---- */

/* Reads a ModelProto, or a TensorProto, for which a fault gives NULL. */
void wf_onnx_read_model(wf_onnx_reader *reader, wf_wire message);
wf_onnx_tensor *wf_onnx_read_tensor(wf_onnx_reader *reader, wf_wire message);

/* Reads a StringStringEntryProto. */
weft_metadata wf_onnx_read_entry(wf_onnx_reader *reader, wf_wire message);

/* Turns names into slots, and puts nodes in order. */
void wf_onnx_link_values(wf_onnx_reader *reader, wf_onnx_body *body);

/* Finds what each node calls, and refuses functions that never end or grow past the limits. */
void wf_onnx_link_calls(wf_onnx_reader *reader);

/* Fills in the model's `info`. */
void wf_onnx_summarize(wf_onnx_reader *reader);

#endif
