/* Branches and loops. The trace takes the branch that a run takes. It writes out a loop that cannot
 * be replayed. */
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
    /* For a replay: sets the body's other inputs for a turn, which only the device knows. */
    void (*set_inputs)(struct iteration *self, weft_tensor turn);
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

/* `stack` has the turns as its first axis. */
static void give_stack(const iteration *self, int output, weft_tensor stack) {
    wf_call *call = self->call;
    const int index = output - self->state_count;
    int axis = wf_call_axis(call, entry(wf_call_list(call, "scan_output_axes", WF_NO_INPUT), index),
                            weft_shape_of(stack).rank);
    if (entry(wf_call_list(call, "scan_output_directions", WF_NO_INPUT), index))
        stack = weft_flip(stack, 0);
    wf_call_give(call, output, wf_onnx_move_axis(stack, 0, axis),
                 self->outputs[self->first_state + output].type);
}

static void finish(iteration *self) {
    wf_call *call = self->call;
    /* With no turn the stacks are empty, but they still have their slices' shapes. */
    if (self->turns == 0 && call->output_count > self->state_count)
        trace_body(self);
    for (int i = 0; i < call->output_count && wf_call_is_good(call); i++) {
        const tensor_list *slices = &self->stacks[i];
        if (i < self->state_count)
            call->outputs[i] = self->states[i];
        else
            give_stack(
                self, i,
                weft_slice(weft_stack(slices->items, slices->count, 0), 0, 0, self->turns, 1));
    }
}

/* ---- Replay ---- */

static bool are_plain_tensors(const wf_onnx_value *values, int count) {
    for (int i = 0; i < count; i++)
        if (!values[i].tensor)
            return false;
    return !wf_onnx_has_doubles(values, count);
}

static bool is_known_to_hold(const wf_call *call, weft_tensor condition) {
    const double *value =
        condition && condition->count == 1 ? wf_onnx_evaluate(call->tracer, condition) : NULL;
    return value && *value != 0;
}

static bool trace_turn(void *user, weft_tensor turn, weft_tensor *states, weft_tensor *slices) {
    iteration *self = user;
    const wf_call *call = self->call;
    const int count = (int)wf_max(call->output_count, self->state_count);
    for (int i = 0; i < self->state_count; i++)
        self->states[i] = (wf_onnx_value){states[i], self->states[i].type};
    self->set_inputs(self, turn);
    wf_onnx_trace_graph(call->tracer, call->frame, self->body, self->inputs, self->outputs);
    const wf_onnx_value *results = self->outputs + self->first_state;
    if (!are_plain_tensors(results, count) ||
        (self->first_state > 0 && !is_known_to_hold(call, self->outputs[0].tensor)))
        return false;
    for (int i = 0; i < count; i++)
        *(i < self->state_count ? &states[i] : &slices[i - self->state_count]) = results[i].tensor;
    return true;
}

/* False if the loop is still to be written out. */
static bool replay(iteration *self, int64_t turns) {
    wf_call *call = self->call;
    const int count = (int)wf_max(call->output_count, self->state_count);
    weft_tensor *results = WF_ROOM(call->tracer, weft_tensor, count);
    wf_onnx_value *firsts = WF_ROOM(call->tracer, wf_onnx_value, self->state_count);
    if (!results || !firsts || !are_plain_tensors(self->states, self->state_count))
        return false;
    for (int i = 0; i < self->state_count; i++)
        results[i] = (firsts[i] = self->states[i]).tensor;
    const wf_onnx_loop loop = {turns,
                               results,
                               self->state_count,
                               results + self->state_count,
                               count - self->state_count,
                               trace_turn,
                               self};
    if (!wf_onnx_replay(call->tracer, &loop)) {
        memcpy(self->states, firsts, (size_t)self->state_count * sizeof *firsts);
        return false;
    }
    for (int i = 0; i < call->output_count; i++) {
        if (i < self->state_count)
            wf_call_give(call, i, results[i], self->outputs[self->first_state + i].type);
        else
            give_stack(self, i, results[i]);
    }
    return true;
}

/* ---- Loop and Scan ---- */

/* The inputs of Loop, and of its body. */
enum {
    TURN,
    CONDITION,
    STATES
};

static void set_turn(iteration *self, weft_tensor turn) {
    self->inputs[TURN] = (wf_onnx_value){turn, wf_onnx_type_of(WF_ONNX_I64)};
}

static weft_tensor loop(wf_call *call) {
    iteration self = {call, .state_count = (int)wf_max(call->input_count - STATES, 0),
                      .first_state = 1, .set_inputs = set_turn};
    if (!begin(&self, STATES + self.state_count, STATES, STATES))
        return NULL;
    double most = wf_call_number(call, NULL, TURN, INFINITY);
    weft_tensor condition = wf_call_input(call, CONDITION);
    self.inputs[CONDITION] = (wf_onnx_value){
        condition ? condition : weft_full(call->graph, WEFT_BOOL, WEFT_SCALAR, true),
        wf_onnx_type_of(WF_ONNX_BOOL)};
    if (most > 0 && most <= INT32_MAX && is_known_to_hold(call, self.inputs[CONDITION].tensor) &&
        replay(&self, (int64_t)most))
        return NULL;
    while (wf_onnx_step(call->tracer)) {
        set_turn(&self, weft_full(call->graph, WEFT_I32, WEFT_SCALAR, self.turns));
        if (self.turns >= most || (condition && !holds(call, self.inputs[CONDITION].tensor)))
            break;
        take_turn(&self);
        self.inputs[CONDITION] = self.outputs[0];
    }
    finish(&self);
    return NULL;
}

/* An input that Scan cuts into slices, with the turns as its first axis. */
static weft_tensor scanned_input(const iteration *self, int input) {
    const wf_call *call = self->call;
    const int index = input - self->state_count;
    weft_tensor x = wf_call_input(call, input);
    int axis = wf_call_axis(call, entry(wf_call_list(call, "scan_input_axes", WF_NO_INPUT), index),
                            weft_shape_of(x).rank);
    x = wf_onnx_move_axis(x ? x : &call->graph->failed, axis, 0);
    return entry(wf_call_list(call, "scan_input_directions", WF_NO_INPUT), index) ? weft_flip(x, 0)
                                                                                  : x;
}

static int64_t scanned_length(const iteration *self) {
    int64_t length = weft_dim(scanned_input(self, self->state_count), 0);
    for (int i = self->state_count; i < self->call->input_count; i++)
        if (weft_dim(scanned_input(self, i), 0) != length)
            wf_call_fail(self->call, "the inputs that it scans must be equally long tensors");
    return length;
}

/* With no `turn`, those of the next turn that is written out; or zeros, if there are none. */
static void set_slices(iteration *self, weft_tensor turn) {
    const wf_call *call = self->call;
    for (int i = self->state_count; i < call->input_count; i++) {
        weft_tensor x = scanned_input(self, i);
        if (turn)
            x = weft_gather(x, 0, turn);
        else if (self->turns < weft_dim(x, 0))
            x = wf_onnx_pick(x, 0, self->turns);
        else
            x = weft_full(call->graph, x->dtype,
                          wf_onnx_sizes_between(WEFT_SCALAR, x, 1, x->shape.rank), 0);
        self->inputs[i] = (wf_onnx_value){x, wf_call_type(call, i)};
    }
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
    iteration self = {call, .state_count = call->input_count - (int)scanned,
                      .set_inputs = set_slices};
    if (!begin(&self, call->input_count, 0, 0))
        return NULL;
    const int64_t length = scanned_length(&self);
    if (!wf_onnx_has_doubles(call->inputs, call->input_count) && replay(&self, length))
        return NULL;
    for (set_slices(&self, NULL); self.turns < length && wf_onnx_step(call->tracer);
         set_slices(&self, NULL))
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
