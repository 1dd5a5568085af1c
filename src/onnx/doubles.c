/* Doubles, which the device lacks. A value of that type is a tensor that f32 holds exactly, or else
 * an input or a constant whose note has the exact values and keeps the device from reading it.
 *
 * An op on doubles is built like any other. If its nodes would round anything, the host works them
 * out in double precision, and the result is a constant. */
#include "onnx/call.h"

static bool is_double(const wf_onnx_type *type) {
    return type == wf_onnx_type_of(WF_ONNX_F64);
}

bool wf_onnx_has_doubles(const wf_onnx_value *values, int count) {
    for (int i = 0; i < count; i++)
        if (values[i].tensor && is_double(values[i].type))
            return true;
    return false;
}

weft_tensor wf_onnx_round_to_f32(wf_onnx_tracer *tracer, weft_tensor x) {
    weft_tensor rounded = wf_add(
        x->graph, &(wf_node){.op = WF_CAST, .dtype = WEFT_F32, .shape = x->shape, .inputs = {x}});
    wf_onnx_note *note = rounded->op != WF_FAILED ? wf_onnx_note_of(tracer, rounded) : NULL;
    if (note)
        note->rounds = true;
    return rounded;
}

void wf_onnx_follow_doubles(wf_onnx_tracer *tracer, int first_node) {
    for (int id = first_node; id < tracer->graph->nodes.count; id++) {
        weft_tensor node = tracer->graph->nodes.items[id];
        bool moves = node->op == WF_PLACE || wf_class_of(node) == WF_CLASS_VIEW;
        for (int i = 0; i < node->input_count && moves && node->dtype == WEFT_F32; i++) {
            int input = node->inputs[i]->id;
            if (input < tracer->notes.count && tracer->notes.items[input].too_wide &&
                wf_onnx_note_of(tracer, node))
                tracer->notes.items[id].too_wide = tracer->notes.items[input].too_wide;
        }
    }
}

/* Whether the node's floats are all among its inputs', or are whole numbers near them. */
static bool is_exact(const wf_node *node) {
    static const bool exact[WF_OP_COUNT] = {
        [WF_GATHER] = true,  [WF_PLACE] = true,   [WF_WHERE] = true, [WF_NEG] = true,
        [WF_ABS] = true,     [WF_FLOOR] = true,   [WF_ROUND] = true, [WF_RELU] = true,
        [WF_MINIMUM] = true, [WF_MAXIMUM] = true, [WF_SORT] = true};
    if (node->op == WF_CAST)
        return node->inputs[0]->dtype != WEFT_I32;
    if (node->op == WF_REDUCE)
        return node->attributes.combiner == WF_COMBINE_MAX ||
               node->attributes.combiner == WF_COMBINE_MIN;
    return exact[node->op] || wf_class_of(node) == WF_CLASS_VIEW ||
           wf_class_of(node) == WF_CLASS_STORED || node->op == WF_CONSTANT;
}

/* One output of an op, and the nodes from `first` on that lead to it. */
typedef struct part {
    wf_onnx_tracer *tracer;
    wf_onnx_value *output;
    int first;
    bool *needed; /* from `first` on */
} part;

/* Marks the nodes, and tells whether the device would round something that counts. */
static bool mark_nodes(const part *self) {
    weft_tensor root = self->output->tensor;
    bool rounds = false;
    self->needed[root->id - self->first] = true;
    for (int id = root->id; id >= self->first; id--) {
        weft_tensor node = root->graph->nodes.items[id];
        const wf_onnx_note *notes = self->tracer->notes.items;
        if (!self->needed[id - self->first] || notes[id].rounds)
            continue;
        if (node->dtype == WEFT_F32 && is_double(self->output->type) && !is_exact(node))
            rounds = true;
        if (node->op == WF_CONSTANT && node->dtype == WEFT_F32)
            rounds = rounds || !wf_onnx_fits(WEFT_F32, node->attributes.value);
        for (int i = 0; i < node->input_count; i++) {
            int input = node->inputs[i]->id;
            rounds = rounds || notes[input].too_wide;
            if (input >= self->first)
                self->needed[input - self->first] = true;
        }
    }
    return rounds;
}

static const double *refuse(weft_graph *graph, const char *why) {
    wf_mistake(graph, WEFT_ERROR_UNSUPPORTED, "the device has no doubles, and %s", why);
    return NULL;
}

/* A float that is made of bits has only those of f32. So has a table. */
static bool is_f32_alone(const part *self, weft_tensor node) {
    bool is_table = node->op == WF_DATA && !self->tracer->notes.items[node->id].values;
    return is_double(self->output->type) && node->dtype == WEFT_F32 &&
           (node->op == WF_BITCAST || is_table);
}

static const double *work_out(const part *self) {
    wf_onnx_tracer *tracer = self->tracer;
    weft_tensor root = self->output->tensor;
    for (int id = self->first; id <= root->id; id++) {
        weft_tensor node = root->graph->nodes.items[id];
        if (!self->needed[id - self->first])
            continue;
        if (is_f32_alone(self, node))
            return refuse(root->graph, "the host does not work this op out in them");
        for (int i = 0; i < node->input_count && node->op != WF_RANDOM; i++) {
            weft_tensor input = node->inputs[i];
            bool is_operand = input->id < self->first || input->op == WF_RANDOM;
            if (is_operand && !tracer->run && !wf_onnx_is_constant(input))
                return refuse(root->graph, "only a session can work them out on the host");
            if (is_operand && !wf_onnx_values(tracer, input))
                return NULL;
        }
    }
    const double *values = wf_onnx_evaluate_doubles(tracer, root, self->first);
    return values ? values : refuse(root->graph, "the host does not work this op out in them");
}

/* The op's checks guard nodes that the device no longer computes. */
static void make_checks(wf_onnx_tracer *tracer, int first_node, int first_check) {
    for (int i = first_check; i < tracer->checks.count; i++) {
        const wf_onnx_check check = tracer->checks.items[i];
        const double *is_bad = wf_onnx_evaluate_doubles(tracer, check.is_bad, first_node);
        for (int64_t at = 0; is_bad && at < check.is_bad->count; at++) {
            if (is_bad[at] == 0)
                continue;
            wf_mistake(tracer->graph, WEFT_ERROR_LIMIT, "%s", check.message);
            tracer->has_blamed = true;
            return;
        }
    }
}

void wf_onnx_settle_doubles(const wf_call *call, wf_onnx_value *output, int first_node,
                            int first_check) {
    weft_tensor x = output->tensor;
    if (!wf_call_is_good(call) || x->id < first_node || !wf_onnx_note_of(call->tracer, x))
        return;
    const part self = {call->tracer, output, first_node,
                       WF_ROOM(call->tracer, bool, x->id - first_node + 1)};
    const double *values = self.needed && mark_nodes(&self) ? work_out(&self) : NULL;
    if (!values)
        return;
    make_checks(call->tracer, first_node, first_check);
    output->tensor =
        is_double(output->type)
            ? wf_onnx_double_constant(call->tracer, call->node->name, x->shape, values)
            : wf_onnx_constant(call->tracer, call->node->name, x->dtype, x->shape, values);
}
