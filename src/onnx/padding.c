/* Which inputs are padded and by how much, and their way into and out of a plan. */
#include "onnx/padding.h"

#include "onnx/ops/attention.h"

enum {
    LEAST_GRANULE = 64,
    GRANULES_IN_AN_OCTAVE = 8 /* so a long past is padded by at most an eighth */
};

/* ---- Which inputs ---- */

static int place_of(const wf_onnx_names *names, const wf_onnx_names *among, int index) {
    const int slot = index < among->count ? among->items[index].slot : WF_NO_SLOT;
    for (int i = 0; i < names->count && slot != WF_NO_SLOT; i++)
        if (names->items[i].slot == slot)
            return i;
    return WF_NO_INPUT;
}

static const char *size_name(const weft_onnx_port *port, int axis) {
    return port->shape.rank >= -axis ? port->size_names[port->shape.rank + axis] : NULL;
}

/* An attention mask is as long as the present, and says so by the name of its size. */
static void add_namesakes(const weft_onnx_info *info, const char *name, wf_onnx_growth *growth) {
    for (int i = 0; i < info->input_count && name; i++) {
        const char *last = size_name(&info->inputs[i], -1);
        if (last && strcmp(last, name) == 0)
            growth->axes[i] = -1;
    }
}

/* A past is an input of open length that one node continues into an output, its present. */
static void note_past(const weft_onnx *onnx, const wf_onnx_node *node, int input, int output,
                      int64_t axis, wf_onnx_growth *growth) {
    const weft_onnx_info *info = &onnx->info;
    const int past = place_of(&onnx->main.graph.inputs, &node->inputs, input);
    const int present = place_of(&onnx->main.graph.outputs, &node->outputs, output);
    if (past == WF_NO_INPUT || present == WF_NO_INPUT)
        return;
    const weft_shape *shape = &info->inputs[past].shape;
    axis -= axis < 0 ? 0 : shape->rank;
    if (axis >= 0 || axis < -shape->rank || shape->dims[shape->rank + axis] >= 0)
        return;
    growth->past = past;
    growth->axes[past] = (int)axis;
    add_namesakes(info, size_name(&info->inputs[past], (int)axis), growth);
    add_namesakes(info, size_name(&info->outputs[present], (int)axis), growth);
}

/* What a subgraph gives reaches its op with no call of its own, in which to follow the padding. */
static bool has_subgraphs(const weft_onnx *onnx) {
    for (int n = 0; n < onnx->all_nodes.count; n++)
        for (int i = 0; i < onnx->all_nodes.items[n]->attributes.count; i++)
            if (onnx->all_nodes.items[n]->attributes.items[i]->graph)
                return true;
    return false;
}

weft_status wf_onnx_find_growth(const weft_onnx *onnx, wf_arena *arena, wf_onnx_growth *growth) {
    *growth = (wf_onnx_growth){WF_NEW(arena, int, wf_onnx_count_inputs(&onnx->info)), WF_NO_INPUT};
    if (!growth->axes)
        return wf_fail_memory();
    const int count = has_subgraphs(onnx) ? 0 : onnx->main.graph.nodes.count;
    for (int n = 0; n < count; n++) {
        const wf_onnx_node *node = onnx->main.graph.nodes.items[n];
        const wf_onnx_attribute *axis = wf_onnx_find_attribute(&node->attributes, "axis");
        if (strcmp(node->op_name, "Concat") == 0)
            note_past(onnx, node, 0, 0, axis && axis->ints.count ? axis->ints.items[0] : 0, growth);
        for (int i = 0; i < 2 && strcmp(node->op_name, WF_GROUP_QUERY_ATTENTION) == 0; i++)
            note_past(onnx, node, WF_GROUP_PAST_KEY + i, 1 + i, -2, growth);
    }
    return WEFT_OK;
}

/* ---- By how much ---- */

static int64_t length_of(const weft_shape *shape, int axis) {
    return shape->rank >= -axis ? shape->dims[shape->rank + axis] : 0;
}

/* The present of one more token is whole granules long, which suits vectors and tiles. */
bool wf_onnx_choose_slack(const wf_onnx_growth *growth, const weft_onnx_value *inputs, int count,
                          int32_t *slack) {
    if (growth->past == WF_NO_INPUT)
        return false;
    for (int i = 0; i < count; i++)
        if (growth->axes[i] && length_of(&inputs[i].tensor.shape, growth->axes[i]) == 0)
            return false;
    const int64_t length =
        length_of(&inputs[growth->past].tensor.shape, growth->axes[growth->past]) + 1;
    const int64_t granule =
        wf_max(wf_next_power_of_two(length) / 2 / GRANULES_IN_AN_OCTAVE, LEAST_GRANULE);
    *slack = (int32_t)(wf_round_up(length, granule) - length);
    return true;
}

weft_shape wf_onnx_lengthened(weft_shape shape, int axis, int64_t extra) {
    if (axis != 0)
        shape.dims[shape.rank + axis] += extra;
    return shape;
}

/* ---- In and out ---- */

weft_tensor wf_onnx_true_length(const wf_onnx_tracer *tracer, int64_t length) {
    return weft_sub(weft_full_like(tracer->slack, (double)length), tracer->slack);
}

/* As [all up to and with the axis, the rest]. */
static weft_tensor as_rows(weft_tensor x, int axis) {
    return wf_onnx_as_matrix(x, x->shape.rank + axis + 1);
}

weft_tensor wf_onnx_unpack(const wf_onnx_tracer *tracer, weft_tensor packed, int axis,
                           int64_t length) {
    WF_GOOD_GRAPH(tracer->graph);
    const int64_t given = weft_dim(packed, axis);
    const weft_shape list =
        WEFT_SHAPE(wf_shape_span(&packed->shape, 0, packed->shape.rank + axis), length);
    weft_tensor true_length = wf_onnx_true_length(tracer, given);
    weft_tensor places = wf_axis_index(tracer->graph, list, 1);
    weft_tensor rows =
        weft_add(weft_mul(wf_axis_index(tracer->graph, list, 0), true_length), places);
    /* A row that is not there reads as zeros. */
    rows = wf_fill(rows, weft_less_equal(true_length, places), -1);
    return weft_reshape(weft_gather(as_rows(packed, axis), 0, rows),
                        wf_onnx_lengthened(packed->shape, axis, length - given));
}

void wf_onnx_unpack_input(const wf_onnx_tracer *tracer, int axis, wf_onnx_value *input) {
    weft_tensor packed = input->tensor;
    if (axis == 0 || tracer->graph->status != WEFT_OK)
        return;
    input->padding = (wf_onnx_padding){axis, true, packed};
    input->tensor = wf_onnx_unpack(tracer, packed, axis, weft_dim(packed, axis));
}

void wf_onnx_pack_output(const wf_onnx_tracer *tracer, wf_onnx_value *output) {
    wf_onnx_drop_slack(tracer, output);
    weft_tensor x = output->tensor;
    const int axis = output->padding.axis;
    if (axis == 0)
        return;
    weft_tensor table = as_rows(x, axis), places = weft_arange(tracer->graph, weft_dim(table, 0));
    weft_tensor skipped = weft_div(places, wf_onnx_true_length(tracer, weft_dim(x, axis)));
    weft_tensor rows = weft_add(places, weft_mul(skipped, tracer->slack));
    output->tensor = weft_reshape(weft_gather(table, 0, rows), x->shape);
}

void wf_onnx_drop_slack(const wf_onnx_tracer *tracer, wf_onnx_value *value) {
    weft_tensor slacks = value->padding.slacks;
    if (slacks)
        *value =
            (wf_onnx_value){weft_sub(value->tensor, weft_mul(slacks, tracer->slack)), value->type};
}
