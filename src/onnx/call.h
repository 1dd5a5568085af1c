/* One node as its op's builder sees it, and the tables of ops.
 *
 * As in any graph the first mistake sticks, and a builder goes on with failed tensors, empty lists
 * and axis 0. So it needs to stop only before it reads through a pointer or divides. */
#ifndef WF_ONNX_CALL_H
#define WF_ONNX_CALL_H

#include "onnx/tracer.h"

typedef struct wf_call {
    wf_onnx_tracer *tracer;
    weft_graph *graph;
    const wf_onnx_frame *frame;
    const wf_onnx_node *node;
    int opset;
    wf_onnx_value *inputs, *outputs;
    int input_count, output_count;
} wf_call;

enum {
    /* Integers may leave their type's range. The builder also works with f32 in place of these
     * inputs, which tells whether an i32 has wrapped around. */
    WF_FIRST_OVERFLOWS = WF_BIT(0),
    WF_THIRD_OVERFLOWS = WF_BIT(2),
    WF_ALL_OVERFLOW = WF_BIT(3) - 1,
    WF_TAKES_ANY_VALUE = WF_BIT(3) /* sequences too, and what is left out; it is never folded */
        ,
    WF_PACKS_WEIGHTS = WF_BIT(4) /* its inputs are resolved only by wf_call_input */
};

typedef struct wf_onnx_op {
    const char *name;
    int required; /* how many of the first inputs */
    /* Gives the first output, unless that is no tensor. An output's type is by default that of the
     * first input which has the same type on the device. */
    weft_tensor (*build)(wf_call *call);
    unsigned flags;
    /* For builders that serve several ops. */
    union {
        weft_tensor (*unary)(weft_tensor x);
        weft_tensor (*binary)(weft_tensor a, weft_tensor b);
        weft_tensor (*reduce)(weft_tensor x, weft_axes axes, bool keep_axes);
        int variant;
    };
    /* ONNX Runtime adds to its own ops with no new version. So each of those lists the attributes
     * that its builder knows, which spaces part, and a node with more is refused. */
    const char *attributes;
    int most_inputs;
} wf_onnx_op;

/* ops_<family>.c has the table wf_onnx_<family>_ops, which ends with a zeroed row. */
/* clang-format off */
#define WF_ONNX_FAMILIES(X)                                                                        \
    X(attention) X(cast) X(control) X(elementwise) X(fused) X(fused_attention) X(index) X(norm)    \
    X(product) X(qlinear) X(quantize) X(quantized_product) X(quantized_weights)                    \
    X(recurrent) X(reduction) X(resize) X(sampling) X(selection) X(sequence) X(shape) X(signal)    \
    X(source) X(window)
/* clang-format on */

#define WF_DECLARE_FAMILY(family) extern const wf_onnx_op wf_onnx_##family##_ops[];
WF_ONNX_FAMILIES(WF_DECLARE_FAMILY)

/* The name of one of ONNX Runtime's contrib ops. */
#define WF_CONTRIB(name) "com.microsoft." name

/* NULL ends the `tables`, and is the result if they have no such op. */
const wf_onnx_op *wf_onnx_find_op(const wf_onnx_op *const *tables, const char *name);

/* ---- Inputs and outputs ---- */

/* Both give NULL for an input that is left out. */
weft_tensor wf_call_input(const wf_call *call, int index);
const wf_onnx_type *wf_call_type(const wf_call *call, int index);

/* The shape of an input that is given, and the file's tensor that has its elements, or NULL. */
weft_shape wf_call_input_shape(const wf_call *call, int index);
const wf_onnx_tensor *wf_call_weight(const wf_call *call, int index);

/* The inputs as a list, or NULL. */
weft_tensor *wf_call_tensors(const wf_call *call);

bool wf_call_wants(const wf_call *call, int output);

/* Sets an output, if the node has it, and gives `x`. `type` may be NULL. */
weft_tensor wf_call_give(wf_call *call, int output, weft_tensor x, const wf_onnx_type *type);

/* The same for int64. */
weft_tensor wf_call_give_indices(wf_call *call, int output, weft_tensor x);

/* ---- Attributes. Integers are cut off at 2^31, so that no product of two overflows. ---- */

const wf_onnx_attribute *wf_onnx_find_attribute(const wf_onnx_attributes *attributes,
                                                const char *name);
const wf_onnx_attribute *wf_call_attribute(const wf_call *call, const char *name);
int64_t wf_call_int(const wf_call *call, const char *name, int64_t otherwise);
double wf_call_float(const wf_call *call, const char *name, double otherwise);
const char *wf_call_text(const wf_call *call, const char *name, const char *otherwise);

/* The place of a text among `choices`, which spaces part. The first is the default. */
int wf_call_choice(const wf_call *call, const char *name, const char *choices);

/* An element type that Weft computes with. With no `otherwise`, it is required. */
const wf_onnx_type *wf_call_element_type(const wf_call *call, const char *name,
                                         const wf_onnx_type *otherwise);

/* ---- Arguments that are the attribute `name` in some opsets, and an input in others. The name may
 * be NULL, and the input WF_NO_INPUT. The plan comes to depend on the input's values. ---- */

enum {
    WF_NO_INPUT = -1
};

typedef struct wf_list {
    const int64_t *items;
    int count;
    bool is_given;
} wf_list;

wf_list wf_call_list(const wf_call *call, const char *name, int input);
weft_shape wf_call_shape(const wf_call *call, const char *name, int input);
double wf_call_number(const wf_call *call, const char *name, int input, double otherwise);
int64_t wf_call_integer(const wf_call *call, const char *name, int input, int64_t otherwise);

/* Distinct axes of `rank`, counted from the front. */
weft_axes wf_call_axes(const wf_call *call, const char *name, int input, int rank);

/* The same, but every axis if none is named. */
weft_axes wf_call_axes_or_all(const wf_call *call, const char *name, int input, int rank);

/* ---- Checks ---- */

static inline bool wf_call_is_good(const wf_call *call) {
    return call->graph->status == WEFT_OK;
}

/* For a node that is not valid. Gives the failed tensor. */
#define wf_call_fail(call, ...) wf_mistake((call)->graph, WEFT_ERROR_SHAPE, __VA_ARGS__)

/* Returns from a builder if there is a mistake so far. */
#define WF_STOP_IF_FAILED(call) WF_GOOD_GRAPH((call)->graph)

/* An axis of `rank`, counted from the front. */
int wf_call_axis(const wf_call *call, int64_t axis, int rank);

/* Whether `x`, which ONNX calls `name`, has from `least` to `most` axes. */
bool wf_call_check_rank(const wf_call *call, const char *name, weft_tensor x, int least, int most);

/* Whether an input, which ONNX calls `name`, is left out or has this shape. */
bool wf_call_check_shape(const wf_call *call, const char *name, int input, weft_shape shape);

/* Each refuses the node: if it has this input; if this attribute is given, and is not 0. */
void wf_call_refuse_input(const wf_call *call, const char *name, int input);
void wf_call_refuse_attribute(const wf_call *call, const char *name);

/* The place of `text` among `words`, which spaces part; or -1. */
int wf_onnx_place_among(const char *words, const char *text);

/* Makes a run fail if it computes `x`, and any of `is_bad` holds. Gives `x`. */
weft_tensor wf_call_guard(const wf_call *call, weft_tensor x, weft_tensor is_bad, const char *what);

/* Indices into an axis of `size`, of which the negative ones count from its end. */
weft_tensor wf_call_indices(const wf_call *call, weft_tensor indices, int64_t size);

/* ---- What several families share ---- */

/* What a standard op gives for these floats or bools, of which some may be NULL, with the node's
 * own attributes. standard.c lists the families that it may be of. */
weft_tensor wf_call_standard(const wf_call *call, const char *op, const weft_tensor *inputs,
                             int count);

/* A small list as a constant. */
weft_tensor wf_call_constant(const wf_call *call, const int64_t *values, weft_shape shape);

/* As Cast. Floats that are too large become the greatest, if `saturates`. */
weft_tensor wf_onnx_cast(weft_tensor x, const wf_onnx_type *type, bool saturates);

/* An i32 as a narrower type leaves it. */
weft_tensor wf_onnx_wrap(weft_tensor x, const wf_onnx_type *type);

/* The same bits, read as another type. */
weft_tensor wf_onnx_with_bits_of(weft_tensor x, weft_dtype dtype);

weft_tensor wf_onnx_softsign(weft_tensor x);

/* LayerNorm or RMSNorm of a matrix's rows, with no scale or shift. */
weft_tensor wf_onnx_standardize(weft_tensor rows, wf_centring centring, double epsilon);

/* ---- doubles.c ---- */

bool wf_onnx_has_doubles(const wf_onnx_value *values, int count);

/* A double as the nearest f32, which the device may then read. */
weft_tensor wf_onnx_round_to_f32(wf_onnx_tracer *tracer, weft_tensor x);

/* Marks what the nodes from that one on merely move, as sequences and loops do, as too wide too. */
void wf_onnx_follow_doubles(wf_onnx_tracer *tracer, int first_node);

/* Makes an output of an op on doubles exact, or refuses it. The op's own nodes and checks are those
 * from these two on. */
void wf_onnx_settle_doubles(const wf_call *call, wf_onnx_value *output, int first_node,
                            int first_check);

/* ---- axes.c ---- */

/* With one more axis of size 1, which is `axis` of the result; and without one. */
weft_tensor wf_onnx_unsqueeze(weft_tensor x, int axis);
weft_tensor wf_onnx_squeeze(weft_tensor x, int axis);

/* Entry `index` of an axis, without that axis. */
weft_tensor wf_onnx_pick(weft_tensor x, int axis, int64_t index);

/* With one axis in another place, and the others in their order. */
weft_tensor wf_onnx_move_axis(weft_tensor x, int from, int to);

/* As [all before `axis`, the rest]. */
weft_tensor wf_onnx_as_matrix(weft_tensor x, int axis);

/* A list, shaped to broadcast along `axis` of `rank`. */
weft_tensor wf_onnx_along(weft_tensor list, int axis, int rank);

/* The axes from `first` up to `end`, and their sizes in `x` after those of `front`. */
weft_axes wf_onnx_axes_between(int first, int end);
weft_shape wf_onnx_sizes_between(weft_shape front, weft_tensor x, int first, int end);

#endif
