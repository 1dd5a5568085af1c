/* The walk over a model's nodes, and what is done for every op. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "onnx/padding.h"

enum {
    ATTRIBUTES_IN_A_STEP = 64, /* since they are searched */
    HALF_A_WRAP = 1 << 30      /* a wrap moves an i32 by 2^32, and rounding by far less */
};

/* ---- Ops ---- */

static void check_contrib_node(const wf_call *call, const wf_onnx_op *op) {
    const wf_onnx_attributes *given = &call->node->attributes;
    for (int i = 0; i < given->count; i++)
        if (wf_onnx_place_among(op->attributes, given->items[i]->name) < 0)
            wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED,
                       "Weft does not support the attribute %.200s", given->items[i]->name);
    for (int i = op->most_inputs; i < call->input_count; i++)
        if (wf_call_type(call, i))
            wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED, "Weft does not support input %d", i);
}

static bool check_inputs(const wf_call *call, const wf_onnx_op *op) {
    bool takes_any = op->flags & WF_TAKES_ANY_VALUE;
    for (int i = 0; i < call->input_count && !takes_any; i++)
        if (call->inputs[i].is_sequence)
            wf_call_fail(call, "input %d is a sequence, not a tensor", i);
    for (int i = 0; i < op->required; i++)
        if (i >= call->input_count || (!takes_any && !wf_call_type(call, i)))
            wf_call_fail(call, "input %d is missing", i);
    if (call->output_count == 0)
        wf_call_fail(call, "it has no output");
    if (op->attributes)
        check_contrib_node(call, op);
    else if (call->opset == 0)
        wf_call_fail(call, "no opset of the standard ops is imported");
    return wf_call_is_good(call);
}

static const wf_onnx_type *default_type(const wf_call *call, weft_tensor x) {
    for (int i = 0; i < call->input_count; i++)
        if (call->inputs[i].tensor && call->inputs[i].tensor->dtype == x->dtype)
            return call->inputs[i].type;
    return wf_onnx_usual_type(x->dtype);
}

static bool has_constant_inputs(const wf_call *call) {
    for (int i = 0; i < call->input_count; i++)
        if (call->inputs[i].tensor ? !wf_onnx_is_constant(call->inputs[i].tensor)
                                   : call->inputs[i].weight != NULL)
            return false;
    return call->input_count > 0;
}

/* Shape arithmetic never reaches the device. */
static void fold(const wf_call *call, wf_onnx_value *value) {
    weft_tensor x = value->tensor;
    if (x->count > WF_ONNX_SMALL || wf_onnx_is_constant(x))
        return;
    const double *values = wf_onnx_evaluate(call->tracer, x);
    if (values)
        value->tensor =
            wf_onnx_constant(call->tracer, call->node->name, x->dtype, x->shape, values);
}

/* Builds the op again on floats, which do not wrap around. */
static void guard_against_overflow(wf_call call, const wf_onnx_op *op) {
    const wf_onnx_value result = call.outputs[0];
    wf_onnx_value *floats = WF_ROOM(call.tracer, wf_onnx_value, call.input_count);
    for (int i = 0; i < call.input_count && floats; i++) {
        floats[i] = call.inputs[i];
        if (floats[i].tensor && i < CHAR_BIT && op->flags & WF_ALL_OVERFLOW & WF_BIT(i))
            floats[i] = (wf_onnx_value){weft_cast(floats[i].tensor, WEFT_F32),
                                        wf_onnx_type_of(WF_ONNX_F32)};
    }
    if (!floats)
        return;
    call.inputs = floats;
    call.output_count = 0;
    weft_tensor rough = op->build(&call);
    weft_tensor error = weft_abs(weft_sub(rough, weft_cast(result.tensor, WEFT_F32)));
    weft_tensor is_bad = weft_logical_or(wf_above(error, HALF_A_WRAP), weft_is_infinite(rough));
    if (result.type->kind == WF_STORED_UNSIGNED)
        is_bad = weft_logical_or(is_bad, wf_below(result.tensor, 0));
    wf_call_guard(&call, result.tensor, is_bad,
                  wf_format(&call.tracer->arena, "an %s result does not fit the device's 32 bits",
                            result.type->name));
}

static void resolve_all(wf_onnx_tracer *tracer, wf_onnx_value *values, int count) {
    for (int i = 0; i < count; i++)
        wf_onnx_resolve(tracer, &values[i]);
}

static void apply(wf_call *call, const wf_onnx_op *op) {
    if (!(op->flags & WF_PACKS_WEIGHTS))
        resolve_all(call->tracer, call->inputs, call->input_count);
    if (!check_inputs(call, op))
        return;
    int first_node = call->graph->nodes.count, first_check = call->tracer->checks.count;
    bool takes_doubles = wf_onnx_has_doubles(call->inputs, call->input_count);
    call->graph->keeps_doubles = takes_doubles && !(op->flags & WF_TAKES_ANY_VALUE);
    const bool has_padding = wf_call_has_padding(call);
    weft_tensor first = has_padding ? wf_call_build_padded(call) : op->build(call);
    call->graph->keeps_doubles = false;
    wf_onnx_follow_doubles(call->tracer, first_node);
    if (first)
        call->outputs[0].tensor = first;
    if (op->flags & WF_TAKES_ANY_VALUE)
        return;
    bool overflows = op->flags & WF_ALL_OVERFLOW;
    for (int i = 0; i < call->output_count && wf_call_is_good(call); i++) {
        wf_onnx_value *output = &call->outputs[i];
        if (!output->tensor && !output->is_sequence && !output->weight && wf_call_wants(call, i))
            wf_call_fail(call, "it has no output %d", i);
        if (!output->tensor)
            continue;
        if (!output->type)
            output->type = default_type(call, output->tensor);
        if (overflows)
            output->tensor = wf_onnx_wrap(output->tensor, output->type);
        if (takes_doubles || wf_onnx_has_doubles(output, 1))
            wf_onnx_settle_doubles(call, output, first_node, first_check);
        if (has_constant_inputs(call) && !wf_onnx_has_doubles(output, 1))
            fold(call, output);
    }
    if (overflows && wf_call_is_good(call) && wf_onnx_is_wide(call->outputs[0].type) &&
        !wf_onnx_is_constant(call->outputs[0].tensor))
        guard_against_overflow(*call, op);
    if (has_padding)
        wf_call_check_no_padding(call, first_check);
}

static void call_function(wf_call *call, const wf_onnx_body *function) {
    const wf_onnx_graph *graph = &function->graph;
    if (call->input_count > graph->inputs.count || call->output_count > graph->outputs.count)
        wf_call_fail(call, "the function has only %d inputs and %d outputs", graph->inputs.count,
                     graph->outputs.count);
    wf_onnx_frame frame = {function, WF_ROOM(call->tracer, wf_onnx_value, function->slot_count),
                           call};
    wf_onnx_value *inputs = WF_ROOM(call->tracer, wf_onnx_value, graph->inputs.count);
    wf_onnx_value *outputs = WF_ROOM(call->tracer, wf_onnx_value, graph->outputs.count);
    if (!wf_call_is_good(call) || !inputs || !outputs)
        return;
    memcpy(inputs, call->inputs, (size_t)call->input_count * sizeof *inputs);
    wf_onnx_trace_graph(call->tracer, &frame, graph, inputs, outputs);
    memcpy(call->outputs, outputs, (size_t)call->output_count * sizeof *outputs);
}

/* ---- Graphs ---- */

static void load(const wf_onnx_frame *frame, const wf_onnx_names *names, wf_onnx_value *values) {
    for (int i = 0; i < names->count; i++)
        if (names->items[i].slot != WF_NO_SLOT)
            values[i] = frame->values[names->items[i].slot];
}

static void store(const wf_onnx_frame *frame, const wf_onnx_names *names,
                  const wf_onnx_value *values) {
    for (int i = 0; i < names->count; i++)
        if (names->items[i].slot != WF_NO_SLOT)
            frame->values[names->items[i].slot] = values[i];
}

static void blame(wf_onnx_tracer *tracer, const wf_onnx_node *node) {
    weft_graph *graph = tracer->graph;
    if (graph->status == WEFT_OK || tracer->has_blamed)
        return;
    wf_set_error("node \"%.200s\" (%.200s): %s", node->name, node->op_name, graph->message);
    snprintf(graph->message, sizeof graph->message, "%s", weft_last_error());
    tracer->has_blamed = true;
}

static void trace_node(wf_onnx_tracer *tracer, const wf_onnx_frame *frame,
                       const wf_onnx_node *node) {
    wf_call call = {tracer,
                    tracer->graph,
                    frame,
                    node,
                    frame->body->opset,
                    WF_ROOM(tracer, wf_onnx_value, node->inputs.count),
                    WF_ROOM(tracer, wf_onnx_value, node->outputs.count),
                    node->inputs.count,
                    node->outputs.count};
    tracer->steps += node->attributes.count / ATTRIBUTES_IN_A_STEP;
    if (call.inputs && call.outputs) {
        load(frame, &node->inputs, call.inputs);
        if (node->function)
            call_function(&call, node->function);
        else
            apply(&call, node->op);
        store(frame, &node->outputs, call.outputs);
    }
    blame(tracer, node);
}

void wf_onnx_trace_graph(wf_onnx_tracer *tracer, const wf_onnx_frame *frame,
                         const wf_onnx_graph *graph, const wf_onnx_value *inputs,
                         wf_onnx_value *outputs) {
    for (int i = 0; i < graph->initializers.count && wf_onnx_step(tracer); i++) {
        const wf_onnx_tensor *tensor = graph->initializers.items[i];
        if (tensor->slot != WF_NO_SLOT)
            frame->values[tensor->slot] = wf_onnx_weight(tracer, tensor);
    }
    store(frame, &graph->inputs, inputs);
    wf_onnx_position position = {tracer->position, frame, graph};
    tracer->position = &position;
    for (; position.node < graph->nodes.count && wf_onnx_step(tracer); position.node++)
        trace_node(tracer, frame, graph->nodes.items[position.node]);
    tracer->position = position.outer;
    load(frame, &graph->outputs, outputs);
    resolve_all(tracer, outputs, graph->outputs.count);
}

/* ---- The model ---- */

static const char *declared_shape(wf_arena *arena, const weft_onnx_port *port) {
    const char *text = "";
    for (int axis = 0; axis < port->shape.rank; axis++) {
        const char *size = port->size_names[axis] ? port->size_names[axis] : "?";
        if (port->shape.dims[axis] >= 0)
            size = wf_format(arena, "%" PRId64, port->shape.dims[axis]);
        text = wf_format(arena, "%s%s%s", text, axis > 0 ? ", " : "", size);
    }
    return text;
}

static wf_onnx_value take_input(wf_onnx_tracer *tracer, const weft_onnx_port *port, weft_tensor x) {
    const wf_onnx_type *type = wf_onnx_type_named(port->dtype);
    const char *name = wf_format(&tracer->arena, "the input \"%s\"", port->name);
    if (!x || x->graph != tracer->graph) {
        wf_mistake(tracer->graph, WEFT_ERROR_ARGUMENT, "%s is %s", name,
                   x ? "from another graph" : "NULL");
        return (wf_onnx_value){0};
    }
    bool fits = port->shape.rank < 0 || port->shape.rank == x->shape.rank;
    for (int axis = 0; axis < port->shape.rank && fits; axis++)
        fits = port->shape.dims[axis] < 0 || port->shape.dims[axis] == x->shape.dims[axis];
    if (!fits)
        wf_mistake(tracer->graph, WEFT_ERROR_SHAPE, "%s is %s, but the model takes [%s]", name,
                   wf_shape_text(&x->shape).text, declared_shape(&tracer->arena, port));
    wf_check_dtype("onnx", name, x, wf_onnx_device_type(type));
    bool is_double = tracer->run && type == wf_onnx_type_of(WF_ONNX_F64);
    wf_onnx_note *note = is_double && x->op != WF_FAILED ? wf_onnx_note_of(tracer, x) : NULL;
    if (note)
        note->too_wide =
            wf_format(&tracer->arena, "%s is F64, and the device has no doubles", name);
    return (wf_onnx_value){x, type};
}

static void check_output(weft_graph *graph, const weft_onnx_port *port, wf_onnx_value *output) {
    const wf_onnx_type *declared = wf_onnx_type_named(port->dtype);
    if (!output->tensor)
        wf_mistake(graph, WEFT_ERROR_SHAPE, "the output \"%s\" is no tensor", port->name);
    else if (declared && wf_onnx_device_type(declared) != output->tensor->dtype)
        wf_mistake(graph, WEFT_ERROR_SHAPE, "the output \"%s\" is %s, but is declared as %s",
                   port->name, output->type->name, declared->name);
    else if (declared)
        output->type = declared;
}

const wf_onnx_value *wf_onnx_trace_model(wf_onnx_tracer *tracer, const weft_onnx *onnx,
                                         const weft_tensor *tensors) {
    const weft_onnx_info *info = &onnx->info;
    if (info->unsupported)
        wf_mistake(tracer->graph, WEFT_ERROR_UNSUPPORTED, "%s", info->unsupported);
    wf_onnx_frame frame = {&onnx->main, WF_ROOM(tracer, wf_onnx_value, onnx->main.slot_count)};
    const int count = tracer->run ? wf_onnx_count_inputs(info) : info->input_count;
    wf_onnx_graph graph = onnx->main.graph;
    wf_onnx_name *names = WF_ROOM(tracer, wf_onnx_name, count);
    wf_onnx_value *inputs = WF_ROOM(tracer, wf_onnx_value, count);
    wf_onnx_value *outputs = WF_ROOM(tracer, wf_onnx_value, info->output_count);
    if (tracer->graph->status != WEFT_OK || !frame.values || !names || !inputs || !outputs)
        return NULL;
    int given = 0;
    for (int i = 0; i < count; i++) {
        const int optional = i - info->input_count;
        if (optional >= 0 && !tensors[i])
            continue;
        names[given] = optional < 0 ? graph.inputs.items[i] : graph.optional_inputs.items[optional];
        inputs[given] = take_input(tracer, wf_onnx_input_port(info, i), tensors[i]);
        if (tracer->slack)
            wf_onnx_unpack_input(tracer, tracer->run->padded_axes[i], &inputs[given]);
        given++;
    }
    graph.inputs = (wf_onnx_names){names, given};
    wf_onnx_trace_graph(tracer, &frame, &graph, inputs, outputs);
    for (int i = 0; i < info->output_count && tracer->graph->status == WEFT_OK; i++)
        check_output(tracer->graph, &info->outputs[i], &outputs[i]);
    if (tracer->arena.failed)
        wf_out_of_memory(tracer->graph);
    return tracer->graph->status == WEFT_OK ? outputs : NULL;
}

weft_status weft_onnx_trace(const weft_onnx *onnx, weft_graph *graph, const weft_tensor *inputs,
                            const weft_onnx_trace_options *options, weft_tensor *outputs) {
    if (!graph)
        return weft_graph_status(graph);
    if (!onnx || !outputs || (!inputs && onnx->info.input_count > 0)) {
        wf_mistake(graph, WEFT_ERROR_ARGUMENT, "weft_onnx_trace: %s is NULL",
                   !onnx      ? "onnx"
                   : !outputs ? "outputs"
                              : "inputs");
        return weft_graph_status(graph);
    }
    wf_onnx_tracer tracer = {graph, .trainable = options && options->trainable};
    const wf_onnx_value *values = wf_onnx_trace_model(&tracer, onnx, inputs);
    for (int i = 0; i < onnx->info.output_count; i++)
        outputs[i] = values ? values[i].tensor : &graph->failed;
    const bool *needed = wf_onnx_find_needed(&tracer, outputs, onnx->info.output_count);
    if (needed)
        wf_onnx_add_checks(&tracer, needed);
    wf_arena_free(&tracer.arena);
    return weft_graph_status(graph);
}
