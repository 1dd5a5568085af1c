/* From the names of values to slots, and from the nodes as they are listed to an order in which
 * they can run. ONNX asks for such an order, but some converters do not keep it. */
#include <stdlib.h>
#include <string.h>

#include "onnx/file.h"

enum {
    NO_NODE = -1
};

typedef struct definition {
    const char *name;
    int slot;
    int node; /* that gives it */
} definition;

typedef enum progress {
    WAITING,
    STARTED,
    PLACED
} progress;

typedef struct task {
    WF_LIST(int) needs; /* other nodes of its graph; its subgraphs' needs are its own */
    progress progress;
} task;

typedef struct scope {
    struct scope *outer;
    WF_LIST(definition) definitions; /* by name */
    task *tasks;                     /* one for each node */
    task *present;                   /* the one whose names are being looked up */
} scope;

typedef struct linker {
    wf_wire_reader *wire;
    wf_onnx_body *body;
    wf_arena *scratch;
} linker;

static int by_name(const void *a, const void *b) {
    return strcmp(((const definition *)a)->name, ((const definition *)b)->name);
}

static void sort_definitions(scope *here) {
    if (here->definitions.count > 0)
        qsort(here->definitions.items, (size_t)here->definitions.count, sizeof(definition),
              by_name);
}

static const definition *find(const scope *here, const char *name) {
    if (here->definitions.count == 0)
        return NULL;
    return bsearch(&(definition){name}, here->definitions.items, (size_t)here->definitions.count,
                   sizeof(definition), by_name);
}

static int define(linker *self, scope *here, const char *name, int node) {
    if (!name[0] || !WF_PUSH(self->scratch, &here->definitions,
                             (definition){name, self->body->slot_count, node}))
        return WF_NO_SLOT;
    return self->body->slot_count++;
}

static void set_optional_inputs_apart(const linker *self, const scope *initializers,
                                      wf_onnx_graph *graph) {
    int kept = 0;
    for (int i = 0; i < graph->input_ports.count; i++) {
        const definition *found = find(initializers, graph->inputs.items[i].text);
        if (found) {
            wf_arena *arena = self->wire->arena;
            (void)WF_PUSH(arena, &graph->optional_inputs, (wf_onnx_name){found->name, found->slot});
            (void)WF_PUSH(arena, &graph->optional_ports, graph->input_ports.items[i]);
            continue;
        }
        graph->inputs.items[kept] = graph->inputs.items[i];
        graph->input_ports.items[kept++] = graph->input_ports.items[i];
    }
    graph->inputs.count -= graph->input_ports.count - kept;
    graph->input_ports.count = kept;
}

static void define_all(linker *self, scope *here, wf_onnx_graph *graph) {
    for (int i = 0; i < graph->initializers.count; i++) {
        wf_onnx_tensor *tensor = graph->initializers.items[i];
        tensor->slot = define(self, here, tensor->stored.name, NO_NODE);
    }
    sort_definitions(here);
    set_optional_inputs_apart(self, here, graph);
    for (int i = 0; i < graph->inputs.count; i++)
        graph->inputs.items[i].slot = define(self, here, graph->inputs.items[i].text, NO_NODE);
    for (int node = 0; node < graph->nodes.count; node++) {
        const wf_onnx_names *outputs = &graph->nodes.items[node]->outputs;
        for (int i = 0; i < outputs->count; i++)
            outputs->items[i].slot = define(self, here, outputs->items[i].text, node);
    }
    sort_definitions(here);
    const definition *all = here->definitions.items;
    for (int i = 1; i < here->definitions.count; i++)
        if (by_name(&all[i - 1], &all[i]) == 0)
            wf_wire_fail(self->wire, WEFT_ERROR_FORMAT, "two values are named \"%s\"", all[i].name);
}

static void look_up(linker *self, scope *here, wf_onnx_name *name) {
    for (; here; here = here->outer) {
        const definition *found = find(here, name->text);
        if (!found)
            continue;
        name->slot = found->slot;
        if (found->node != NO_NODE && here->present)
            (void)WF_PUSH(self->scratch, &here->present->needs, found->node);
        return;
    }
    wf_wire_fail(self->wire, WEFT_ERROR_FORMAT, "nothing gives the value \"%s\"", name->text);
}

/* Places each node after those that it needs, depth first. */
static void put_in_order(linker *self, const scope *here, wf_onnx_graph *graph) {
    int count = graph->nodes.count;
    wf_onnx_node **listed =
        wf_arena_copy(self->scratch, graph->nodes.items, (size_t)count * sizeof(wf_onnx_node *));
    int *stack = WF_NEW(self->scratch, int, count);
    for (int first = 0, placed = 0; first < count && listed && stack; first++) {
        stack[0] = first;
        for (int depth = here->tasks[first].progress == WAITING; depth > 0;) {
            task *top = &here->tasks[stack[depth - 1]];
            top->progress = top->needs.count > 0 ? STARTED : PLACED;
            if (top->progress == PLACED) {
                graph->nodes.items[placed++] = listed[stack[--depth]];
                continue;
            }
            int needed = top->needs.items[--top->needs.count];
            if (here->tasks[needed].progress == STARTED) {
                wf_wire_fail(self->wire, WEFT_ERROR_FORMAT,
                             "the graph has a cycle, through node \"%s\"", listed[needed]->name);
                return;
            }
            if (here->tasks[needed].progress == WAITING)
                stack[depth++] = needed;
        }
    }
}

/* A constant goes by the name of its value. Only a node's first does, since each other one would
 * get a numbered copy of that name, however long it is. */
static void name_constant(const wf_onnx_node *node) {
    for (int i = 0; i < node->attributes.count && node->outputs.count > 0; i++) {
        if (node->attributes.items[i]->tensor) {
            node->attributes.items[i]->tensor->stored.name = node->outputs.items[0].text;
            return;
        }
    }
}

static void link_graph(linker *self, scope *outer, wf_onnx_graph *graph) {
    scope here = {outer, .tasks = WF_NEW(self->scratch, task, graph->nodes.count)};
    if (!here.tasks)
        return;
    define_all(self, &here, graph);
    for (int index = 0; index < graph->nodes.count && !self->scratch->failed; index++) {
        const wf_onnx_node *node = graph->nodes.items[index];
        here.present = &here.tasks[index];
        for (int i = 0; i < node->inputs.count; i++)
            if (node->inputs.items[i].text[0])
                look_up(self, &here, &node->inputs.items[i]);
        for (int i = 0; i < node->attributes.count; i++)
            if (node->attributes.items[i]->graph)
                link_graph(self, &here, node->attributes.items[i]->graph);
        name_constant(node);
    }
    here.present = NULL;
    for (int i = 0; i < graph->outputs.count && !self->scratch->failed; i++)
        look_up(self, &here, &graph->outputs.items[i]);
    put_in_order(self, &here, graph);
}

void wf_onnx_link_values(wf_onnx_reader *reader, wf_onnx_body *body) {
    if (!wf_wire_is_good(&reader->wire))
        return;
    wf_arena scratch = {0};
    link_graph(&(linker){&reader->wire, body, &scratch}, NULL, &body->graph);
    reader->wire.arena->failed |= scratch.failed;
    wf_arena_free(&scratch);
}
