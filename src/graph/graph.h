/* Graphs and nodes, as the op builders and the compiler see them. */
#ifndef WF_GRAPH_GRAPH_H
#define WF_GRAPH_GRAPH_H

#include <string.h>

#include "base/size.h"
#include "base/table.h"
#include "graph/ops.h"
#include "graph/shape.h"
#include "weft/custom.h"
#include "weft/ops.h"

enum {
    WF_MAX_INPUTS = WEFT_MAX_CUSTOM_INPUTS,
    WF_MAX_RESULTS = WEFT_MAX_CUSTOM_OUTPUTS,
    WF_ASSIGNED_VALUES = 64 /* two blocks of Q8_0, which are whole words */
};

/* The input that keys random ops: two words, which a program sets before each run. */
#define WF_RANDOM_KEY "(random key)"

/* ops.h says which of these each op uses. The rest are zero. There is no padding, so that two
 * nodes can be compared by their bytes. */
typedef struct wf_attributes {
    int64_t axis, start, step, length, parts;
    int64_t piece; /* which piece of a tensor that is too large for one buffer */
    /* Of any op. Above 0 it numbers a stretch of wf_gradient_checkpoint. The stretch's second
     * working has the negative, which keeps the compiler from merging the two. */
    int64_t stretch;
    int64_t list[WEFT_MAX_RANK];
    double value;
    int result_index;
    wf_distribution distribution;
    wf_combiner combiner;
    wf_triangle triangle;
    wf_centring centring;
    bool is_causal, counts_equals, covers_constant, has_channels_last;
    const char *name;
    union {
        const void *elements;
        const struct wf_variable *variable;
        const struct wf_view *view;
        const struct wf_window *window;
        const struct wf_linear_fusion *fusion;
        const struct wf_paged_options *paged;
        const struct wf_custom_kernel *custom;
    };
} wf_attributes;

_Static_assert(offsetof(wf_attributes, name) == offsetof(wf_attributes, has_channels_last) + 1,
               "the small attributes must fill whole words");

/* Whether any but its pointers is set. Few are. */
static inline bool wf_has_numbers(const wf_attributes *attributes) {
    static const wf_attributes none;
    return memcmp(attributes, &none, offsetof(wf_attributes, name)) != 0;
}

typedef struct weft_node {
    weft_graph *graph;
    int id; /* its place in the graph; inputs come earlier */
    wf_op op;
    weft_dtype dtype;
    weft_shape shape;
    int64_t count;                     /* of elements */
    weft_tensor inputs[WF_MAX_INPUTS]; /* the first NULL ends them */
    int input_count;
    int result_count;
    wf_attributes attributes;
    weft_storage_type storage; /* of its buffer, if it gets one */
} wf_node;

struct weft_graph {
    weft_model *model;
    wf_arena arena;
    wf_arena node_arena; /* the nodes themselves, and not what their attributes point to */
    WF_LIST(weft_tensor) nodes;
    WF_LIST(weft_tensor) ports;     /* inputs and outputs */
    wf_table port_names;            /* may name ports that were since taken off the list */
    WF_LIST(weft_tensor) variables; /* the latest value of each, by its index in the model */
    WF_LIST(const char *) scopes;   /* the whole prefix at each depth */
    weft_tensor random_key;
    int random_streams;
    WF_LIST(const char *) check_messages; /* of wf_add_checks */
    int live_count;     /* the number of nodes when wf_prune last left only live ones */
    bool keeps_doubles; /* new constants are not rounded to f32, since the host may read them */

    weft_status status;
    char message[WF_MESSAGE_SIZE];
    bool message_has_site;
    wf_node failed;
};

/* Adds a node like `prototype`, which gives the op, the inputs and the attributes, and the type and
 * shape where the op's rule does not. */
weft_tensor wf_add(weft_graph *graph, const wf_node *prototype);

/* The same in two steps, for a node whose type and shape are right already. A draft is a copy in
 * the graph's memory, which may be changed until it is added; running out of that is the
 * graph's mistake, and gives NULL. */
wf_node *wf_draft(weft_graph *graph, const wf_node *prototype);
weft_tensor wf_add_draft(weft_graph *graph, wf_node *draft);

/* Result `index` of an op with several; 0 is the node itself. */
weft_tensor wf_result(weft_tensor node, int index);

/* Records the graph's first mistake, and gives the failed tensor. */
weft_tensor wf_mistake(weft_graph *graph, weft_status status, const char *format, ...)
    WF_PRINTF(3, 4);
weft_tensor wf_out_of_memory(weft_graph *graph);

/* Whether an op may go on with these operands: all are there, and of one graph with no mistake. If
 * not, `failed` is what it gives. */
bool wf_check_operands(const char *op, const weft_tensor *operands, int count, weft_tensor *failed);

/* The same, with the operands' names as a list such as "a, b". */
bool wf_check_named(const char *op, const char *names, const weft_tensor *operands, int count,
                    weft_tensor *failed);

/* The first line of an op's builder. */
#define WF_OPERANDS(op, ...)                                                                       \
    do {                                                                                           \
        const weft_tensor wf_operands[] = {__VA_ARGS__};                                           \
        weft_tensor wf_failed;                                                                     \
        if (!wf_check_named(op, #__VA_ARGS__, wf_operands,                                         \
                            (int)(sizeof wf_operands / sizeof(weft_tensor)), &wf_failed))          \
            return wf_failed;                                                                      \
    } while (0)

/* The first line of a builder with no operands. */
#define WF_GOOD_GRAPH(graph)                                                                       \
    do {                                                                                           \
        if (!(graph) || (graph)->status != WEFT_OK)                                                \
            return (graph) ? &(graph)->failed : NULL;                                              \
    } while (0)

/* Each records a mistake and gives false if its check fails. wf_check_axis also makes a negative
 * axis count from the front. */
bool wf_check_axis(const char *op, weft_tensor x, int *axis);
bool wf_check_dtype(const char *op, const char *argument, weft_tensor x, weft_dtype dtype);
bool wf_check_type_and_shape(weft_graph *graph, const char *op, weft_dtype dtype,
                             const weft_shape *shape);

static inline wf_op_class wf_class_of(const wf_node *node) {
    return wf_ops[node->op].op_class;
}

static inline bool wf_is_constant(const wf_node *node, double value) {
    return node->op == WF_CONSTANT && node->attributes.value == value;
}

/* Whether the node is a variable's next value, written over its first input. */
static inline bool wf_overwrites(const wf_node *node) {
    return node->op == WF_ASSIGN || node->op == WF_ASSIGN_ROWS || node->op == WF_CACHED_ATTENTION ||
           node->op == WF_DECODE_ATTENTION;
}

/* Limits apply to plain bytes, so that a tensor is cut the same way at every precision. */
static inline int64_t wf_bytes_of(const wf_node *node) {
    return wf_buffer_bytes(node->dtype, WEFT_STORAGE_PLAIN, node->count);
}

static inline int64_t wf_stored_bytes_of(const wf_node *node) {
    return wf_buffer_bytes(node->dtype, node->storage, node->count);
}

/* Builders of primitives that have no public op of their own shape. */
weft_tensor wf_unary(wf_op op, weft_tensor x);
weft_tensor wf_slice(weft_tensor x, int axis, int64_t start, int64_t length);
weft_tensor wf_place(weft_tensor base, weft_tensor part, int axis, int64_t start, int64_t step);
weft_tensor wf_reduce(weft_tensor x, wf_combiner combiner, int64_t parts);
weft_tensor wf_matmul(weft_tensor a, weft_tensor b, wf_triangle triangle);
weft_tensor wf_dropout_factors(weft_graph *graph, const char *op, weft_shape shape, double rate);

/* Adds a node that overwrites its first input, which must be a variable's latest value. */
weft_tensor wf_add_write(const wf_node *write);

/* As weft_assign, for the rows of a variable [rows, n] that `places`, i32 [count], names. It costs
 * only as much as `part` [count, n]. Places outside the variable are dropped. The variable may be
 * Q8_0 if WF_ASSIGNED_VALUES divides n. */
weft_tensor wf_assign_rows(weft_tensor variable, weft_tensor places, weft_tensor part);

/* As weft_gradients, but one that the loss does not depend on is NULL. */
weft_status wf_gradients(weft_tensor loss, const weft_tensor *tensors, int count,
                         weft_tensor *gradients);

/* Gives `to`. What was traced from `from` on the way to it is not kept for the gradients, which
 * work it out again. It must write no variable. */
weft_tensor wf_gradient_checkpoint(weft_tensor from, weft_tensor to);

/* Each element's index along one axis of `shape`, as i32. */
weft_tensor wf_axis_index(weft_graph *graph, weft_shape shape, int axis);

#endif
