/* Cutting a stage out of a session's trace: the nodes between some results and what earlier stages
 * hold, as a graph of their own. */
#include <stdlib.h>

#include "graph/checks.h"
#include "onnx/tracer.h"

typedef enum use {
    UNUSED,
    FETCHED, /* from an earlier stage, or from the caller */
    COMPUTED
} use;

typedef struct cutter {
    wf_onnx_tracer *tracer;
    const wf_onnx_cut *cut;
    wf_onnx_note *notes;
    WF_LIST(weft_tensor) outputs;
    WF_LIST(wf_check) checks;
    uint8_t *uses; /* by node, as are the copies */
    weft_tensor *copies;
    weft_graph *graph;
    wf_onnx_stage *stage;
    WF_LIST(wf_onnx_place) sources;
} cutter;

wf_onnx_note *wf_onnx_classify(wf_onnx_tracer *tracer) {
    const weft_graph *graph = tracer->graph;
    if (graph->status != WEFT_OK ||
        (graph->nodes.count > 0 &&
         !wf_onnx_note_of(tracer, graph->nodes.items[graph->nodes.count - 1])))
        return NULL;
    for (; tracer->classified < graph->nodes.count; tracer->classified++) {
        const wf_node *node = graph->nodes.items[tracer->classified];
        wf_onnx_note *note = &tracer->notes.items[node->id];
        note->varies = node->op == WF_INPUT;
        for (int i = 0; i < node->input_count; i++) {
            note->varies |= tracer->notes.items[node->inputs[i]->id].varies;
            note->turns |= tracer->notes.items[node->inputs[i]->id].turns;
        }
    }
    return tracer->notes.items;
}

/* ---- What is in the stage ---- */

static void want(const cutter *self, weft_tensor x) {
    const wf_onnx_note *note = &self->notes[x->id];
    if (self->uses[x->id] == UNUSED)
        self->uses[x->id] = note->is_held && note->varies ? FETCHED : COMPUTED;
}

/* A check goes in the first stage that needs what it guards. */
static void find_checks(cutter *self, const bool *needed) {
    wf_onnx_tracer *tracer = self->tracer;
    for (int i = 0; i < tracer->checks.count; i++) {
        wf_onnx_check *check = &tracer->checks.items[i];
        if (check->is_made || !needed[check->guarded->id] ||
            (self->notes[check->is_bad->id].turns && check->is_bad->id < self->cut->first_node))
            continue;
        check->is_made = true;
        want(self, check->is_bad);
        (void)WF_PUSH(&tracer->arena, &self->checks, (wf_check){check->is_bad, check->message});
    }
}

static void find_uses(const cutter *self) {
    const weft_graph *graph = self->tracer->graph;
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const wf_node *node = graph->nodes.items[id];
        if (self->uses[id] == COMPUTED && node->op == WF_RESULT)
            self->uses[node->inputs[0]->id] = COMPUTED;
        for (int i = 0; i < node->input_count && self->uses[id] == COMPUTED; i++)
            want(self, node->inputs[i]);
    }
}

static void add_output(cutter *self, weft_tensor x) {
    wf_onnx_note *note = &self->notes[x->id];
    if (!note->is_held && !note->turns) {
        note->is_held = true;
        note->place = (wf_onnx_place){self->tracer->run->passes->list.count, self->outputs.count};
    }
    (void)WF_PUSH(&self->tracer->arena, &self->outputs, x);
}

/* ---- What later stages will want of it. Whatever is not kept, they compute again. ---- */

static void keep_values(cutter *self, const wf_onnx_frame *frame, const wf_onnx_names *names) {
    for (int i = 0; i < names->count; i++) {
        int slot = names->items[i].slot;
        weft_tensor x = slot == WF_NO_SLOT ? NULL : frame->values[slot].tensor;
        if (!x || x->op == WF_FAILED)
            continue;
        x = wf_onnx_base_of(x);
        const wf_onnx_note *note = &self->notes[x->id];
        if (self->uses[x->id] == COMPUTED && note->varies && !note->is_held && !note->too_wide)
            add_output(self, x);
    }
}

static void keep_for_nodes(cutter *self, const wf_onnx_frame *frame, const wf_onnx_graph *graph,
                           int first) {
    for (int index = first; index < graph->nodes.count; index++) {
        const wf_onnx_node *node = graph->nodes.items[index];
        keep_values(self, frame, &node->inputs);
        for (int i = 0; i < node->attributes.count; i++)
            if (node->attributes.items[i]->graph)
                keep_for_nodes(self, frame, node->attributes.items[i]->graph, 0);
    }
    keep_values(self, frame, &graph->outputs);
}

/* ---- Its graph ---- */

static weft_tensor add_variable(cutter *self, weft_dtype dtype, weft_shape shape) {
    wf_onnx_stage *stage = self->stage;
    wf_variable *variable = &stage->variables[stage->variable_count++];
    *variable = (wf_variable){{"a loop's state", WEFT_ROLE_STATE, dtype, shape},
                              -stage->variable_count,
                              .pieces = WF_NEW(&stage->arena, wf_range, 1)};
    if (!variable->pieces)
        return wf_out_of_memory(self->graph);
    return wf_add(self->graph, &(wf_node){.op = WF_VARIABLE,
                                          .dtype = dtype,
                                          .shape = shape,
                                          .attributes.variable = variable});
}

static void add_source(cutter *self, weft_tensor x) {
    if (!WF_PUSH(&self->tracer->run->passes->arena, &self->sources, self->notes[x->id].place))
        wf_out_of_memory(self->graph);
}

static void add_states(cutter *self) {
    const wf_onnx_cut *cut = self->cut;
    self->stage->variables = WF_NEW(&self->stage->arena, wf_variable, cut->count);
    self->stage->state_count = cut->state_count;
    if (!self->stage->variables)
        wf_out_of_memory(self->graph);
    for (int i = 0; i < cut->state_count && self->stage->variables; i++) {
        weft_tensor state = cut->states[i];
        self->copies[state->id] = add_variable(self, state->dtype, state->shape);
        add_source(self, cut->firsts[i]);
    }
}

static weft_tensor copy_node(cutter *self, weft_tensor x) {
    if (x == x->graph->random_key)
        return weft_input(self->graph, WF_RANDOM_KEY, x->dtype, x->shape);
    if (self->uses[x->id] == FETCHED) {
        add_source(self, x);
        return weft_input(self->graph, wf_onnx_name_port("input", self->stage->input_count++).text,
                          x->dtype, x->shape);
    }
    if (x->op == WF_RESULT)
        return wf_result(self->copies[x->inputs[0]->id], x->attributes.result_index);
    wf_node *copy = wf_draft(self->graph, x);
    for (int i = 0; copy && i < x->input_count; i++)
        copy->inputs[i] = self->copies[x->inputs[i]->id];
    return wf_add_draft(self->graph, copy);
}

/* Each slice goes to its turn's row of a stack, before the states move on. */
static void add_writes(cutter *self) {
    const wf_onnx_cut *cut = self->cut;
    weft_tensor turn = wf_flatten(self->copies[cut->states[0]->id]);
    for (int i = cut->state_count; i < cut->count && self->graph->status == WEFT_OK; i++) {
        weft_tensor slice = self->copies[cut->results[i]->id];
        weft_tensor row = weft_reshape(slice, WEFT_SHAPE(1, slice->count));
        weft_tensor stack = add_variable(self, slice->dtype, WEFT_SHAPE(cut->turns, slice->count));
        if (slice->count > 0)
            wf_add(self->graph, &(wf_node){.op = WF_ASSIGN_ROWS, .inputs = {stack, row, turn}});
    }
    for (int i = 0; i < cut->state_count; i++) {
        weft_tensor state = self->copies[cut->states[i]->id];
        weft_tensor next = self->copies[cut->results[i]->id];
        if (next != state)
            wf_add(self->graph, &(wf_node){.op = WF_ASSIGN, .inputs = {state, next}});
    }
}

static void fill_graph(cutter *self) {
    const weft_graph *trace = self->tracer->graph;
    if (self->cut->states)
        add_states(self);
    for (int id = 0; id < trace->nodes.count && self->graph->status == WEFT_OK; id++)
        if (self->uses[id] != UNUSED && !self->copies[id])
            self->copies[id] = copy_node(self, trace->nodes.items[id]);
    if (self->graph->status != WEFT_OK)
        return;
    for (int i = 0; i < self->outputs.count; i++)
        weft_output(self->copies[self->outputs.items[i]->id], wf_onnx_name_port("output", i).text);
    for (int i = 0; i < self->checks.count; i++)
        self->checks.items[i].is_bad = self->copies[self->checks.items[i].is_bad->id];
    wf_add_checks(self->graph, self->checks.items, self->checks.count);
    if (self->cut->states)
        add_writes(self);
}

static weft_status add_stage(wf_onnx_tracer *tracer, const wf_onnx_cut *cut) {
    const int node_count = tracer->graph->nodes.count;
    const bool *needed = wf_onnx_find_needed(tracer, cut->results, cut->count);
    cutter self = {tracer, cut, wf_onnx_classify(tracer),
                   .uses = WF_ROOM(tracer, uint8_t, node_count)};
    WF_TRY(weft_graph_status(tracer->graph));
    for (int i = 0; i < cut->count; i++)
        want(&self, cut->results[i]);
    find_checks(&self, needed);
    find_uses(&self);
    for (int i = 0; i < cut->count && !cut->states; i++)
        add_output(&self, cut->results[i]);
    for (const wf_onnx_position *at = tracer->position; at && !cut->states; at = at->outer)
        keep_for_nodes(&self, at->frame, at->graph, at->node);

    self.copies = calloc((size_t)node_count + 1, sizeof(weft_tensor));
    self.graph = weft_graph_create(tracer->graph->model);
    self.stage = calloc(1, sizeof *self.stage);
    weft_status status;
    if (self.copies && self.graph && self.stage && !tracer->arena.failed) {
        fill_graph(&self);
        const wf_onnx_pass pass = {self.stage, self.sources.items, cut->states ? cut->turns : 1};
        /* A plan of one stage is found by its inputs, which costs less. */
        bool is_whole = !tracer->position && tracer->run->passes->list.count == 0;
        status = wf_onnx_add_pass(tracer->run, pass, self.graph, !is_whole);
    } else {
        free(self.stage);
        status = wf_fail_memory();
    }
    weft_graph_destroy(self.graph);
    free(self.copies);
    return status;
}

bool wf_onnx_add_stage(wf_onnx_tracer *tracer, const wf_onnx_cut *cut) {
    weft_status status = add_stage(tracer, cut);
    if (status != WEFT_OK)
        wf_mistake(tracer->graph, status, "%s", weft_last_error());
    return status == WEFT_OK;
}

weft_tensor wf_onnx_add_held(wf_onnx_tracer *tracer, weft_dtype dtype, weft_shape shape,
                             wf_onnx_place place) {
    weft_tensor x =
        wf_add(tracer->graph, &(wf_node){.op = WF_INPUT, .dtype = dtype, .shape = shape});
    wf_onnx_note *note = x->op != WF_FAILED ? wf_onnx_note_of(tracer, x) : NULL;
    if (note)
        *note = (wf_onnx_note){.is_held = true, .place = place};
    return x;
}
