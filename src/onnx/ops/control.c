/* Branches and loops. The trace takes the branch that a run takes, and writes a loop out. */
#include <math.h>
#include <string.h>

#include "onnx/call.h"

static const wf_onnx_graph *subgraph(const wf_call *call, const char *name, int inputs,
                                     int outputs) {
    const wf_onnx_attribute *attribute = wf_call_attribute(call, name);
    const wf_onnx_graph *graph = attribute ? attribute->graph : NULL;
    if (!graph || graph->inputs.count != inputs || graph->outputs.count < outputs)
        wf_call_fail(call, "%s must be a graph with %d inputs and %d outputs", name, inputs,
                     outputs);
    return wf_call_is_good(call) ? graph : NULL;
}

static bool holds(const wf_call *call, weft_tensor condition) {
    if (!condition || condition->count != 1) {
        wf_call_fail(call, "a condition must be one value");
        return false;
    }
    const double *value = wf_onnx_values(call->tracer, condition);
    return value && *value != 0;
}

static weft_tensor branch(wf_call *call) {
    const char *name = holds(call, wf_call_input(call, 0)) ? "then_branch" : "else_branch";
    const wf_onnx_graph *graph = subgraph(call, name, 0, call->output_count);
    wf_onnx_value *outputs =
        graph ? WF_ROOM(call->tracer, wf_onnx_value, graph->outputs.count) : NULL;
    if (!outputs)
        return NULL;
    wf_onnx_trace_graph(call->tracer, call->frame, graph, NULL, outputs);
    memcpy(call->outputs, outputs, (size_t)call->output_count * sizeof *outputs);
    return NULL;
}

/* ---- What Loop and Scan share ---- */

typedef WF_LIST(weft_tensor) tensor_list;

/* The body's outputs from `first_state` on are the states, then what each turn adds to a stack. */
typedef struct iteration {
    wf_call *call;
    const wf_onnx_graph *body;
    wf_onnx_value *inputs, *outputs; /* of the body */
    wf_onnx_value *states;           /* within those inputs */
    int state_count, first_state;
    tensor_list *stacks; /* for each output of the node past the states */
    int turns;
} iteration;

static bool begin(iteration *self, int body_inputs, int first_state_input, int first_own_input) {
    wf_call *call = self->call;
    self->body = subgraph(call, "body", body_inputs,
                          self->first_state + (int)wf_max(call->output_count, self->state_count));
    if (!self->body)
        return false;
    self->inputs = WF_ROOM(call->tracer, wf_onnx_value, body_inputs);
    self->outputs = WF_ROOM(call->tracer, wf_onnx_value, self->body->outputs.count);
    self->stacks = WF_ROOM(call->tracer, tensor_list, call->output_count);
    if (!self->inputs || !self->outputs || !self->stacks)
        return false;
    self->states = self->inputs + first_state_input;
    for (int i = 0; i < self->state_count; i++)
        self->states[i] = call->inputs[first_own_input + i];
    return true;
}

static void trace_body(iteration *self) {
    wf_call *call = self->call;
    wf_onnx_trace_graph(call->tracer, call->frame, self->body, self->inputs, self->outputs);
    for (int i = self->state_count; i < call->output_count; i++) {
        weft_tensor slice = self->outputs[self->first_state + i].tensor;
        if (!slice)
            wf_call_fail(call, "output %d of its body is no tensor", self->first_state + i);
        else if (!WF_PUSH(&call->tracer->arena, &self->stacks[i], slice))
            wf_out_of_memory(call->graph);
    }
}

static void take_turn(iteration *self) {
    trace_body(self);
    memcpy(self->states, self->outputs + self->first_state,
           (size_t)self->state_count * sizeof *self->states);
    self->turns++;
}

static int64_t entry(wf_list list, int index) {
    return index < list.count ? list.items[index] : 0;
}

static void finish(iteration *self) {
    wf_call *call = self->call;
    /* With no turn the stacks are empty, but they still have their slices' shapes. */
    if (self->turns == 0 && call->output_count > self->state_count)
        trace_body(self);
    wf_list axes = wf_call_list(call, "scan_output_axes", WF_NO_INPUT);
    wf_list reversed = wf_call_list(call, "scan_output_directions", WF_NO_INPUT);
    for (int i = 0; i < call->output_count && wf_call_is_good(call); i++) {
        if (i < self->state_count) {
            call->outputs[i] = self->states[i];
            continue;
        }
        const tensor_list *slices = &self->stacks[i];
        int axis = wf_call_axis(call, entry(axes, i - self->state_count),
                                weft_shape_of(slices->items[0]).rank + 1);
        weft_tensor stack =
            weft_slice(weft_stack(slices->items, slices->count, axis), axis, 0, self->turns, 1);
        wf_call_give(call, i,
                     entry(reversed, i - self->state_count) ? weft_flip(stack, axis) : stack,
                     self->outputs[self->first_state + i].type);
    }
}

/* ---- Loop and Scan ---- */

static weft_tensor loop(wf_call *call) {
    enum {
        TURN,
        CONDITION,
        STATES
    };
    iteration self = {call, .state_count = (int)wf_max(call->input_count - STATES, 0),
                      .first_state = 1};
    if (!begin(&self, STATES + self.state_count, STATES, STATES))
        return NULL;
    double most = wf_call_number(call, NULL, TURN, INFINITY);
    weft_tensor condition = wf_call_input(call, CONDITION);
    self.inputs[CONDITION] = (wf_onnx_value){
        condition ? condition : weft_full(call->graph, WEFT_BOOL, WEFT_SCALAR, true),
        wf_onnx_type_of(WF_ONNX_BOOL)};
    while (wf_onnx_step(call->tracer)) {
        self.inputs[TURN] =
            (wf_onnx_value){weft_full(call->graph, WEFT_I32, WEFT_SCALAR, self.turns),
                            wf_onnx_type_of(WF_ONNX_I64)};
        if (self.turns >= most || (condition && !holds(call, self.inputs[CONDITION].tensor)))
            break;
        take_turn(&self);
        self.inputs[CONDITION] = self.outputs[0];
    }
    finish(&self);
    return NULL;
}

/* Sets the body's inputs to the slices of one turn, and gives how many turns there are. */
static int64_t slice_inputs(iteration *self, wf_list axes, wf_list reversed) {
    const wf_call *call = self->call;
    int64_t length = 0;
    for (int i = self->state_count; i < call->input_count; i++) {
        weft_tensor x = wf_call_input(call, i);
        int axis = wf_call_axis(call, entry(axes, i - self->state_count), weft_shape_of(x).rank);
        if (!x || (i > self->state_count && weft_dim(x, axis) != length)) {
            wf_call_fail(call, "the inputs that it scans must be equally long tensors");
            return 0;
        }
        length = weft_dim(x, axis);
        x = entry(reversed, i - self->state_count) ? weft_flip(x, axis) : x;
        x = self->turns < length ? wf_slice(x, axis, self->turns, 1)
                                 : weft_sum(weft_cast(x, WEFT_F32), WEFT_AXES(axis), true);
        self->inputs[i] =
            (wf_onnx_value){wf_onnx_squeeze(weft_cast(x, wf_call_input(call, i)->dtype), axis),
                            wf_call_type(call, i)};
    }
    return length;
}

static weft_tensor scan(wf_call *call) {
    enum {
        OPSET_WITH_NO_BATCH = 9
    };
    if (call->opset < OPSET_WITH_NO_BATCH)
        return wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED,
                          "Weft supports this op from opset %d on", OPSET_WITH_NO_BATCH);
    int64_t scanned = wf_call_int(call, "num_scan_inputs", 0);
    if (scanned < 1 || scanned > call->input_count)
        return wf_call_fail(call, "num_scan_inputs must be from 1 to %d", call->input_count);
    iteration self = {call, .state_count = call->input_count - (int)scanned};
    if (!begin(&self, call->input_count, 0, 0))
        return NULL;
    wf_list axes = wf_call_list(call, "scan_input_axes", WF_NO_INPUT);
    wf_list reversed = wf_call_list(call, "scan_input_directions", WF_NO_INPUT);
    while (self.turns < slice_inputs(&self, axes, reversed) && wf_onnx_step(call->tracer))
        take_turn(&self);
    finish(&self);
    return NULL;
}

const wf_onnx_op wf_onnx_control_ops[] = {
    {"If", 1, branch, WF_TAKES_ANY_VALUE},
    {"Loop", 0, loop, WF_TAKES_ANY_VALUE},
    {"Scan", 1, scan, WF_TAKES_ANY_VALUE},
    {0},
};
