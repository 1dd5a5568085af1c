/* Sequences and optional values, which are lists of the trace and never reach the device. */
#include <inttypes.h>

#include "onnx/call.h"

static wf_onnx_value sequence_of(const wf_call *call) {
    if (!call->inputs[0].is_sequence)
        wf_call_fail(call, "input 0 is not a sequence");
    return call->inputs[0];
}

/* Makes the output a sequence, and gives its items to fill in, or NULL. */
static weft_tensor *give_sequence(wf_call *call, int64_t count, const wf_onnx_type *type) {
    weft_tensor *items = WF_ROOM(call->tracer, weft_tensor, count);
    call->outputs[0] = (wf_onnx_value){NULL, type, true, items ? (int)count : 0, items};
    return wf_call_is_good(call) ? items : NULL;
}

static weft_tensor tensor_at(const wf_call *call, int input) {
    weft_tensor x = wf_call_input(call, input);
    return x ? x : wf_call_fail(call, "input %d is not a tensor", input);
}

/* A place from 0 to `last`, which is the default, in a sequence of `count`. */
static int position(const wf_call *call, int input, int count, int last) {
    int64_t place = wf_call_integer(call, NULL, input, last);
    if (place < -count || place > last || last < 0)
        wf_call_fail(call, "a sequence of %d has no position %" PRId64, count, place);
    return wf_call_is_good(call) ? (int)(place < 0 ? place + count : place) : 0;
}

static weft_tensor empty(wf_call *call) {
    give_sequence(call, 0, wf_call_element_type(call, "dtype", wf_onnx_type_of(WF_ONNX_F32)));
    return NULL;
}

static weft_tensor construct(wf_call *call) {
    weft_tensor *items = give_sequence(call, call->input_count, wf_call_type(call, 0));
    for (int i = 0; i < call->input_count && items; i++)
        items[i] = tensor_at(call, i);
    return NULL;
}

static weft_tensor insert(wf_call *call) {
    const wf_onnx_value old = sequence_of(call);
    int place = position(call, 2, old.count, old.count);
    weft_tensor added = tensor_at(call, 1);
    if (old.count > 0 && added->dtype != old.items[0]->dtype)
        wf_call_fail(call, "the tensor's type is not the sequence's");
    weft_tensor *items = give_sequence(call, old.count + 1, wf_call_type(call, 1));
    for (int i = 0; i <= old.count && items; i++)
        items[i] = i == place ? added : old.items[i - (i > place)];
    return NULL;
}

static weft_tensor erase(wf_call *call) {
    const wf_onnx_value old = sequence_of(call);
    int place = position(call, 1, old.count, old.count - 1);
    weft_tensor *items = give_sequence(call, wf_max(old.count - 1, 0), old.type);
    for (int i = 0; i < old.count - 1 && items; i++)
        items[i] = old.items[i + (i >= place)];
    return NULL;
}

static weft_tensor item_at(wf_call *call) {
    const wf_onnx_value all = sequence_of(call);
    int place = position(call, 1, all.count, all.count - 1);
    WF_STOP_IF_FAILED(call);
    return wf_call_give(call, 0, all.items[place], all.type);
}

static weft_tensor length(wf_call *call) {
    return wf_call_give_indices(
        call, 0, weft_full(call->graph, WEFT_I32, WEFT_SCALAR, sequence_of(call).count));
}

static weft_tensor split(wf_call *call) {
    weft_tensor x = tensor_at(call, 0), given = wf_call_input(call, 1);
    int axis = wf_call_axis(call, wf_call_int(call, "axis", 0), x->shape.rank);
    bool is_listed = given && given->shape.rank > 0;
    wf_list listed = wf_call_list(call, NULL, is_listed ? 1 : WF_NO_INPUT);
    int64_t whole = weft_dim(x, axis), each = is_listed ? 1 : wf_call_integer(call, NULL, 1, 1);
    if (each < 1)
        return wf_call_fail(call, "split must be 1 or more");
    int64_t count = is_listed ? listed.count : wf_ceil_div(whole, each);
    if (count > WF_ONNX_MOST_STEPS)
        return wf_mistake(call->graph, WEFT_ERROR_LIMIT, "it is past the limit of %d parts",
                          WF_ONNX_MOST_STEPS);
    int64_t *sizes = WF_ROOM(call->tracer, int64_t, count);
    weft_tensor *items = give_sequence(call, count, wf_call_type(call, 0));
    if (!sizes || !items || count == 0)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        sizes[i] = is_listed ? listed.items[i] : wf_min(each, whole - i * each);
    weft_split(x, axis, sizes, (int)count, items);
    for (int64_t i = 0; i < count && !given && !wf_call_int(call, "keepdims", 1); i++)
        items[i] = wf_onnx_squeeze(items[i], axis);
    return NULL;
}

static weft_tensor join(wf_call *call) {
    const wf_onnx_value all = sequence_of(call);
    if (all.count == 0)
        return wf_call_fail(call, "the sequence is empty");
    bool stacks = wf_call_int(call, "new_axis", 0);
    int axis = wf_call_axis(call, wf_call_int(call, "axis", 0), all.items[0]->shape.rank + stacks);
    return wf_call_give(call, 0, (stacks ? weft_stack : weft_concat)(all.items, all.count, axis),
                        all.type);
}

/* ---- An optional value is its element, or is left out. ---- */

static bool has_element(const wf_call *call) {
    return call->input_count > 0 && (call->inputs[0].tensor || call->inputs[0].is_sequence);
}

static weft_tensor optional(wf_call *call) {
    if (has_element(call))
        call->outputs[0] = call->inputs[0];
    return NULL;
}

static weft_tensor get_element(wf_call *call) {
    return has_element(call) ? optional(call) : wf_call_fail(call, "it has no element");
}

static weft_tensor test_for_element(wf_call *call) {
    return wf_call_give(call, 0, weft_full(call->graph, WEFT_BOOL, WEFT_SCALAR, has_element(call)),
                        wf_onnx_type_of(WF_ONNX_BOOL));
}

const wf_onnx_op wf_onnx_sequence_ops[] = {
    {"SequenceEmpty", 0, empty, WF_TAKES_ANY_VALUE},
    {"SequenceConstruct", 1, construct, WF_TAKES_ANY_VALUE},
    {"SequenceInsert", 2, insert, WF_TAKES_ANY_VALUE},
    {"SequenceErase", 1, erase, WF_TAKES_ANY_VALUE},
    {"SequenceAt", 2, item_at, WF_TAKES_ANY_VALUE},
    {"SequenceLength", 1, length, WF_TAKES_ANY_VALUE},
    {"SplitToSequence", 1, split, WF_TAKES_ANY_VALUE},
    {"ConcatFromSequence", 1, join, WF_TAKES_ANY_VALUE},
    {"Optional", 0, optional, WF_TAKES_ANY_VALUE},
    {"OptionalGetElement", 1, get_element, WF_TAKES_ANY_VALUE},
    {"OptionalHasElement", 0, test_for_element, WF_TAKES_ANY_VALUE},
    {0},
};
