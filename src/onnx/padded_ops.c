/* The ops that can take a padded axis, or a size that counts the slack. Each rule stands around the
 * op's own builder, and says what padding its results have. What has no rule is refused. */
#include <limits.h>
#include <math.h>

#include "onnx/ops/attention.h"
#include "onnx/padding.h"

enum {
    /* Within these two, a size still fits 32 bits without its slack. */
    GREATEST_SIZE = 1 << 30,
    MOST_SLACKS = 4,
    MOST_LISTS = 16, /* that an op on sizes takes */
    OPSET_OF_SOFTMAX_ON_ONE_AXIS = 13
};

static weft_tensor refuse(const wf_call *call) {
    return wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED, "it cannot take a padded input");
}

static wf_onnx_padding padding_of(const wf_call *call, int input) {
    return input < call->input_count ? call->inputs[input].padding : (wf_onnx_padding){0};
}

static bool has_padded_axis(const wf_call *call, int first_input) {
    for (int i = first_input; i < call->input_count; i++)
        if (call->inputs[i].padding.axis)
            return true;
    return false;
}

bool wf_call_has_padding(const wf_call *call) {
    for (int i = 0; i < call->input_count && call->tracer->slack; i++)
        if (call->inputs[i].padding.axis || call->inputs[i].padding.slacks)
            return true;
    return false;
}

/* The op's own result, which has that padding. */
static weft_tensor build(wf_call *call, wf_onnx_padding padding) {
    weft_tensor first = call->node->op->build(call);
    call->outputs[0].padding = padding;
    return first ? first : call->outputs[0].tensor;
}

/* The places of a padded axis that count, shaped to broadcast against x. */
static weft_tensor true_places(const wf_call *call, weft_tensor x, int axis) {
    const int64_t length = weft_dim(x, axis);
    weft_tensor counts =
        weft_less(weft_arange(call->graph, length), wf_onnx_true_length(call->tracer, length));
    return wf_onnx_along(counts, 0, -axis);
}

static void fill_padding(const wf_call *call, int input, double filler) {
    wf_onnx_value *x = &call->inputs[input];
    if (filler != 0 || !x->padding.is_zero)
        x->tensor = weft_where(true_places(call, x->tensor, x->padding.axis), x->tensor,
                               weft_full_like(x->tensor, filler));
}

void wf_call_check_no_padding(const wf_call *call, int first_check) {
    const wf_onnx_value *result = &call->outputs[0];
    for (int i = first_check; i < call->tracer->checks.count && result->padding.axis; i++) {
        weft_tensor *is_bad = &call->tracer->checks.items[i].is_bad;
        *is_bad =
            weft_logical_and(*is_bad, true_places(call, result->tensor, result->padding.axis));
    }
}

/* ---- Sizes ---- */

/* Gives how often each of `sizes` counts the slack as a constant, or NULL if none does. */
static weft_tensor settled(const wf_call *call, weft_tensor sizes, weft_tensor slacks) {
    const double *values = wf_onnx_evaluate(call->tracer, sizes);
    const double *counts = wf_onnx_evaluate(call->tracer, slacks);
    if (!values || !counts)
        return refuse(call);
    bool has_any = false;
    for (int64_t i = 0; i < sizes->count; i++) {
        if (counts[i] != 0 && (fabs(values[i]) > GREATEST_SIZE || fabs(counts[i]) > MOST_SLACKS))
            return refuse(call);
        has_any |= counts[i] != 0;
    }
    return has_any ? wf_onnx_constant(call->tracer, "", WEFT_I32, sizes->shape, counts) : NULL;
}

static weft_tensor shape_of(wf_call *call) {
    const wf_onnx_value x = call->inputs[0];
    weft_tensor sizes = build(call, (wf_onnx_padding){0});
    /* The same list for a tensor that has just one place, on that axis, marks its entry. */
    const weft_shape marks =
        wf_onnx_lengthened((weft_shape){x.tensor->shape.rank}, x.padding.axis, 1);
    call->inputs[0].tensor = weft_full(call->graph, WEFT_BOOL, marks, false);
    weft_tensor slacks = call->node->op->build(call);
    call->inputs[0] = x;
    call->outputs[0].padding.slacks = settled(call, sizes, slacks);
    return sizes;
}

/* The inputs in which an op on sizes is linear, as bits. The others are indices, axes or shapes. */
static unsigned linear_inputs(const wf_call *call) {
    const char *name = call->node->op_name;
    if (wf_onnx_place_among("Add Sub Concat", name) >= 0)
        return UINT_MAX;
    if (strcmp(name, "Cast") == 0) {
        const int64_t type = wf_call_int(call, "to", 0);
        return type == WF_ONNX_I32 || type == WF_ONNX_I64;
    }
    return wf_onnx_place_among("Identity Gather Slice Reshape Squeeze Unsqueeze", name) >= 0;
}

static bool is_linear_in_slack(const wf_call *call, unsigned linear) {
    for (int i = 0; i < call->input_count; i++) {
        const wf_onnx_value *input = &call->inputs[i];
        if (i >= MOST_LISTS || (input->padding.slacks && !(linear & WF_BIT(i))) ||
            (wf_call_type(call, i) && !(input->tensor && wf_onnx_is_constant(input->tensor))))
            return false;
    }
    return true;
}

/* What a linear op makes of the counts of the slack in its inputs is that count in its result. */
static weft_tensor follow_sizes(wf_call *call, unsigned linear) {
    wf_onnx_value inputs[MOST_LISTS], output = {0};
    for (int i = 0; i < call->input_count; i++) {
        const wf_onnx_value *own = &call->inputs[i];
        weft_tensor slacks = own->padding.slacks;
        inputs[i] = *own;
        if (linear & WF_BIT(i))
            inputs[i] =
                (wf_onnx_value){slacks ? slacks : weft_full_like(own->tensor, 0), own->type};
    }
    wf_call twin = *call;
    twin.inputs = inputs;
    twin.outputs = &output;
    twin.output_count = 1;
    weft_tensor slacks = build(&twin, (wf_onnx_padding){0});
    weft_tensor sizes = build(call, (wf_onnx_padding){0});
    WF_STOP_IF_FAILED(call);
    call->outputs[0].padding.slacks = settled(call, sizes, slacks);
    return sizes;
}

/* ---- Padded axes ---- */

static weft_tensor identity(wf_call *call) {
    return build(call, call->inputs[0].padding);
}

/* The padding meets only padding, or what is broadcast over it. */
static weft_tensor elementwise(wf_call *call) {
    int axis = 0;
    for (int i = 0; i < call->input_count && axis == 0; i++)
        axis = call->inputs[i].padding.axis;
    for (int i = 0; i < call->input_count; i++) {
        const int own = call->inputs[i].padding.axis;
        if (own ? own != axis : weft_dim(wf_call_input(call, i), axis) != 1)
            return refuse(call);
    }
    return build(call, (wf_onnx_padding){axis});
}

static weft_tensor transpose(wf_call *call) {
    const wf_onnx_padding given = call->inputs[0].padding;
    const int rank = call->inputs[0].tensor->shape.rank;
    const weft_axes order = wf_call_axes(call, "perm", WF_NO_INPUT, rank);
    int axis = -1 - rank - given.axis;
    for (int i = 0; i < order.rank; i++)
        axis = order.dims[i] == rank + given.axis ? i - rank : axis;
    return build(call, (wf_onnx_padding){axis, given.is_zero});
}

static weft_tensor unsqueeze(wf_call *call) {
    const wf_onnx_padding given = call->inputs[0].padding;
    const int rank = call->inputs[0].tensor->shape.rank + wf_call_shape(call, "axes", 1).rank;
    const weft_axes added = wf_call_axes(call, "axes", 1, rank);
    int axis = given.axis;
    for (int behind = -1; behind >= axis; behind--)
        for (int i = 0; i < added.rank; i++)
            axis -= added.dims[i] == rank + behind;
    return build(call, (wf_onnx_padding){axis, given.is_zero});
}

/* The axis must stay whole, and its size alone must follow the slack: as -1, as a 0 that copies it,
 * or as a size that counts the slack once. */
static weft_tensor reshape(wf_call *call) {
    const wf_onnx_value x = call->inputs[0];
    const int rank = x.tensor->shape.rank, own = rank + x.padding.axis;
    const weft_shape asked = wf_call_shape(call, NULL, 1);
    weft_tensor slacks = call->inputs[1].padding.slacks;
    const double *counts = slacks ? wf_onnx_evaluate(call->tracer, slacks) : NULL;
    weft_tensor y = build(call, (wf_onnx_padding){0});
    WF_STOP_IF_FAILED(call);
    int axis = 0;
    for (int i = 0; i < asked.rank; i++) {
        const double count = counts ? counts[i] : asked.dims[i] == 0 && i == own;
        const bool is_same =
            y->shape.dims[i] == x.tensor->shape.dims[own] &&
            wf_shape_span(&y->shape, 0, i) == wf_shape_span(&x.tensor->shape, 0, own);
        if (is_same && (count == 1 || asked.dims[i] == -1))
            axis = i - asked.rank;
        else if (count != 0 || (asked.dims[i] == 0 && i == own))
            return refuse(call);
    }
    call->outputs[0].padding = (wf_onnx_padding){axis, x.padding.is_zero};
    return axis != 0 && y->count > 0 ? y : refuse(call);
}

/* An input is read where it lies, so that this fuses with what follows. */
static weft_tensor lengthen(const wf_call *call, int input, int64_t extra) {
    const wf_onnx_value *x = &call->inputs[input];
    const int axis = x->padding.axis;
    if (x->padding.packed)
        return wf_onnx_unpack(call->tracer, x->padding.packed, axis,
                              weft_dim(x->tensor, axis) + extra);
    const weft_shape none = {x->tensor->shape.rank};
    return weft_pad(x->tensor, none, wf_onnx_lengthened(none, axis, extra), NULL);
}

/* What is appended starts where the padding did. */
static weft_tensor concat(wf_call *call) {
    weft_tensor past = call->inputs[0].tensor, fresh = wf_call_input(call, 1);
    const int axis = call->inputs[0].padding.axis, rank = past->shape.rank;
    if (call->input_count != 2 ||
        wf_call_axis(call, wf_call_int(call, "axis", 0), rank) != rank + axis)
        return refuse(call);
    /* The op's own result is made for its checks and its shape. */
    const int64_t length = weft_dim(build(call, (wf_onnx_padding){axis, true}), axis);
    weft_tensor steps = weft_sub(weft_arange(call->graph, length),
                                 wf_onnx_true_length(call->tracer, weft_dim(past, axis)));
    return weft_where(wf_onnx_along(wf_below(steps, 0), 0, -axis),
                      lengthen(call, 0, weft_dim(fresh, axis)), weft_gather(fresh, axis, steps));
}

static weft_tensor matmul(wf_call *call) {
    const int a = call->inputs[0].padding.axis, b = call->inputs[1].padding.axis;
    if (call->inputs[0].tensor->shape.rank < 2 || call->inputs[1].tensor->shape.rank < 2)
        return refuse(call);
    if ((a == -2 && b == 0) || (a == 0 && b == -1))
        return build(call, (wf_onnx_padding){a + b});
    if (a != -1 || b != -2)
        return refuse(call);
    /* Both, since zero times NaN is not zero. */
    fill_padding(call, 0, 0);
    fill_padding(call, 1, 0);
    return build(call, (wf_onnx_padding){0});
}

static weft_tensor softmax(wf_call *call) {
    const int rank = call->inputs[0].tensor->shape.rank;
    const int64_t axis =
        wf_call_int(call, "axis", call->opset < OPSET_OF_SOFTMAX_ON_ONE_AXIS ? 1 : -1);
    if (call->inputs[0].padding.axis != -1 || wf_call_axis(call, axis, rank) != rank - 1)
        return refuse(call);
    fill_padding(call, 0, -INFINITY);
    return build(call, (wf_onnx_padding){-1, true});
}

static weft_tensor reduce_sum(wf_call *call) {
    const int rank = call->inputs[0].tensor->shape.rank;
    const weft_axes axes =
        (wf_call_int(call, "noop_with_empty_axes", 0) ? wf_call_axes
                                                      : wf_call_axes_or_all)(call, "axes", 1, rank);
    for (int i = 0; i < axes.rank; i++) {
        if (axes.dims[i] == rank + call->inputs[0].padding.axis) {
            fill_padding(call, 0, 0);
            return build(call, (wf_onnx_padding){0});
        }
    }
    return refuse(call);
}

/* The op knows a cache that is longer than its text, and follows the lengths in seqlens_k. With a
 * past, which is never empty here, it does nothing else by total_sequence_length. */
static weft_tensor group_query_attention(wf_call *call) {
    for (int i = 0; i < call->input_count; i++) {
        const bool is_past = i == WF_GROUP_PAST_KEY || i == WF_GROUP_PAST_VALUE;
        if (call->inputs[i].padding.axis != (is_past ? -2 : 0))
            return refuse(call);
    }
    weft_tensor slacks = padding_of(call, WF_GROUP_TOTAL_LENGTH).slacks;
    const int64_t count = weft_dim(wf_call_input(call, 0), 1);
    const int64_t total = wf_call_integer(call, NULL, WF_GROUP_TOTAL_LENGTH, 0);
    if (!slacks || !wf_is_constant(slacks, 1))
        return refuse(call);
    for (int i = WF_GROUP_PAST_KEY; i <= WF_GROUP_PAST_VALUE; i++) {
        weft_tensor past = call->inputs[i].tensor;
        if (past->shape.rank != 4 || weft_dim(past, 2) + count != total)
            return refuse(call);
        call->inputs[i].tensor = lengthen(call, i, count);
    }
    weft_tensor attended = build(call, (wf_onnx_padding){0});
    WF_STOP_IF_FAILED(call);
    weft_tensor last = wf_call_input(call, WF_GROUP_LAST_PLACES);
    wf_call_guard(call, last, weft_less_equal(wf_onnx_true_length(call->tracer, total), last),
                  WF_GROUP_BAD_LAST_PLACES);
    for (int i = 1; i < call->output_count; i++)
        call->outputs[i].padding = (wf_onnx_padding){-2, true};
    return attended;
}

typedef struct rule {
    const char *op_name;
    weft_tensor (*build)(wf_call *call);
    bool pads_any; /* input, and not only the first */
    int sizes;     /* an input whose slack it follows, if not 0 */
} rule;

static const rule rules[] = {
    {"Shape", shape_of},
    {"Identity", identity},
    {"Cast", elementwise},
    {"Transpose", transpose},
    {"Unsqueeze", unsqueeze},
    {"Reshape", reshape, .sizes = 1},
    {"Concat", concat},
    {"MatMul", matmul, true},
    {"Softmax", softmax},
    {"ReduceSum", reduce_sum},
    {WF_GROUP_QUERY_ATTENTION, group_query_attention, true, WF_GROUP_TOTAL_LENGTH},
};

static const rule *rule_of(const wf_onnx_node *node) {
    static const rule for_elementwise = {"", elementwise, true};
    static const wf_onnx_op *const tables[] = {wf_onnx_elementwise_ops, NULL};
    for (size_t i = 0; i < WF_COUNT(rules); i++)
        if (strcmp(rules[i].op_name, node->op_name) == 0)
            return &rules[i];
    return wf_onnx_find_op(tables, node->op_name) ? &for_elementwise : NULL;
}

weft_tensor wf_call_build_padded(wf_call *call) {
    const bool is_padded = has_padded_axis(call, 0);
    const unsigned linear = is_padded ? 0 : linear_inputs(call);
    if (linear && is_linear_in_slack(call, linear))
        return follow_sizes(call, linear);
    const rule *found = is_padded ? rule_of(call->node) : NULL;
    /* To any other op such a size is a result of the device. */
    for (int i = 0; i < call->input_count; i++)
        if (!found || i == 0 || i != found->sizes)
            wf_onnx_drop_slack(call->tracer, &call->inputs[i]);
    if (!is_padded)
        return call->node->op->build(call);
    return found && (found->pads_any || !has_padded_axis(call, 1)) ? found->build(call)
                                                                   : refuse(call);
}
