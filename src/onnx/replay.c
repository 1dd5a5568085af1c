/* Loops as one body that runs again and again. The body is traced once, on stand-ins for its states
 * and for the turn. If that fails, as when a shape depends on those, the trace forgets it, and the
 * caller writes the loop out. */
#include <string.h>

#include "onnx/tracer.h"

enum {
    MOST_WRITTEN_OUT = 8, /* so few turns are faster as part of one program */
    MOST_PASSES = 256     /* before a loop; each is a program to compile */
};

/* The turn is the first state. */
typedef struct body {
    wf_onnx_tracer *tracer;
    const wf_onnx_loop *loop;
    wf_onnx_cut cut;
    weft_tensor *firsts, *states, *results;
    WF_LIST(weft_tensor) captured; /* what it reads, and no turn changes */
} body;

static bool trace_body(body *self) {
    wf_onnx_tracer *tracer = self->tracer;
    for (int i = 0; i < self->cut.state_count; i++) {
        weft_tensor first = self->firsts[i];
        self->states[i] = self->results[i] =
            wf_add(tracer->graph,
                   &(wf_node){.op = WF_INPUT, .dtype = first->dtype, .shape = first->shape});
        if (tracer->graph->status != WEFT_OK || !wf_onnx_note_of(tracer, self->states[i]))
            return false;
        tracer->notes.items[self->states[i]->id].turns = true;
    }
    self->results[0] = weft_add_scalar(self->states[0], 1);
    tracer->is_in_body = true;
    bool is_traced = self->loop->trace(self->loop->user, self->states[0], self->results + 1,
                                       self->results + self->cut.state_count);
    tracer->is_in_body = false;
    return is_traced && tracer->graph->status == WEFT_OK;
}

/* Each state must keep its form, and each state and stack must fit one buffer. */
static bool has_fixed_results(const body *self) {
    const weft_device *device = self->tracer->graph->model->device;
    const int64_t most = device ? device->target.max_binding_bytes : INT64_MAX;
    for (int i = 0; i < self->cut.count; i++) {
        weft_tensor x = self->results[i];
        bool is_state = i < self->cut.state_count;
        int64_t turns = is_state ? 1 : self->cut.turns;
        if (wf_bytes_of(x) * turns > most || x->count * turns > INT32_MAX)
            return false;
        if (is_state ? x->dtype != self->states[i]->dtype ||
                           !wf_shape_equal(&x->shape, &self->states[i]->shape)
                     : x->shape.rank == WEFT_MAX_RANK)
            return false;
    }
    return true;
}

static void capture(body *self, weft_tensor x, bool *is_captured) {
    if (!self->tracer->notes.items[x->id].is_held && !is_captured[x->id])
        (void)WF_PUSH(&self->tracer->arena, &self->captured, x);
    is_captured[x->id] = true;
}

/* Lists what a stage before the loop must compute. False if the loop is all constants, which the
 * host folds. */
static bool find_captured(body *self) {
    wf_onnx_tracer *tracer = self->tracer;
    const weft_graph *graph = tracer->graph;
    wf_onnx_find_needed(tracer, self->firsts, self->cut.state_count);
    const bool *needed = wf_onnx_find_needed(tracer, self->results, self->cut.count);
    bool *is_captured = WF_ROOM(tracer, bool, graph->nodes.count);
    const wf_onnx_note *notes = wf_onnx_classify(tracer);
    if (graph->status != WEFT_OK)
        return false;
    bool varies = false;
    for (int i = 0; i < self->cut.state_count; i++) {
        varies |= notes[self->firsts[i]->id].varies;
        capture(self, self->firsts[i], is_captured);
    }
    for (int id = self->cut.first_node; id < graph->nodes.count; id++) {
        const wf_node *node = graph->nodes.items[id];
        for (int i = 0; i < node->input_count && needed[id] && notes[id].turns; i++) {
            weft_tensor input = wf_onnx_base_of(node->inputs[i]);
            if (!notes[input->id].varies || notes[input->id].turns)
                continue;
            varies = true;
            capture(self, input, is_captured);
        }
    }
    return varies;
}

/* Random numbers would be the same in every turn. */
static bool try_body(body *self) {
    wf_onnx_tracer *tracer = self->tracer;
    weft_graph *graph = tracer->graph;
    const int checks = tracer->checks.count, streams = graph->random_streams;
    if (trace_body(self) && graph->random_streams == streams && has_fixed_results(self) &&
        find_captured(self))
        return true;
    if (graph->status != WEFT_ERROR_MEMORY) {
        graph->status = WEFT_OK;
        tracer->has_blamed = false;
    }
    tracer->checks.count = checks;
    graph->random_streams = streams;
    return false;
}

static void add_stages(body *self) {
    wf_onnx_tracer *tracer = self->tracer;
    const wf_onnx_cut before = {self->captured.items, self->captured.count,
                                tracer->graph->nodes.count};
    if (wf_onnx_add_stage(tracer, &before))
        wf_onnx_add_stage(tracer, &self->cut);
}

static void give_results(const body *self) {
    for (int i = 1; i < self->cut.count; i++) {
        weft_tensor x = self->results[i];
        bool is_state = i < self->cut.state_count;
        weft_shape shape = is_state ? WEFT_SCALAR : WEFT_SHAPE(self->cut.turns);
        for (int axis = 0; axis < x->shape.rank; axis++)
            shape = wf_shape_append(shape, x->shape.dims[axis]);
        const wf_onnx_place place = {self->tracer->run->passes->list.count - 1, i};
        *(is_state ? &self->loop->states[i - 1] : &self->loop->stacks[i - self->cut.state_count]) =
            wf_onnx_add_held(self->tracer, x->dtype, shape, place);
    }
}

bool wf_onnx_replay(wf_onnx_tracer *tracer, const wf_onnx_loop *loop) {
    weft_graph *graph = tracer->graph;
    if (!tracer->run || tracer->is_in_body || graph->keeps_doubles || graph->status != WEFT_OK ||
        loop->turns <= MOST_WRITTEN_OUT || loop->turns > WF_ONNX_MOST_STEPS ||
        tracer->run->passes->list.count > MOST_PASSES)
        return false;
    const int state_count = 1 + loop->state_count, count = state_count + loop->stack_count;
    body self = {tracer, loop, .firsts = WF_ROOM(tracer, weft_tensor, state_count),
                 .states = WF_ROOM(tracer, weft_tensor, state_count),
                 .results = WF_ROOM(tracer, weft_tensor, count)};
    if (graph->status != WEFT_OK)
        return false;
    self.firsts[0] = weft_full(graph, WEFT_I32, WEFT_SCALAR, 0);
    memcpy(self.firsts + 1, loop->states, (size_t)loop->state_count * sizeof(weft_tensor));
    self.cut = (wf_onnx_cut){self.results, count,       graph->nodes.count, self.states,
                             self.firsts,  state_count, loop->turns};
    const int64_t steps = tracer->steps;
    if (!try_body(&self))
        return false;
    tracer->steps += (tracer->steps - steps + 1) * (loop->turns - 1);
    if (wf_onnx_step(tracer))
        add_stages(&self);
    give_results(&self);
    return true;
}
