/* What weft_onnx_describe tells of a model, and all that keeps it from running. */
#include <stdlib.h>
#include <string.h>

#include "onnx/file.h"

enum {
    LONGEST_LIST = 800 /* in bytes, so that a message holds it */
};

static int by_op(const void *a, const void *b) {
    return strcmp((*(wf_onnx_node *const *)a)->op_name, (*(wf_onnx_node *const *)b)->op_name);
}

static void list_ops(weft_onnx *onnx) {
    WF_LIST(weft_onnx_op) ops = {0};
    if (onnx->all_nodes.count > 0)
        qsort(onnx->all_nodes.items, (size_t)onnx->all_nodes.count, sizeof(wf_onnx_node *), by_op);
    for (int i = 0; i < onnx->all_nodes.count; i++) {
        const wf_onnx_node *node = onnx->all_nodes.items[i];
        if (ops.count > 0 && strcmp(ops.items[ops.count - 1].name, node->op_name) == 0)
            ops.items[ops.count - 1].count++;
        else if (!WF_PUSH(&onnx->arena, &ops,
                          (weft_onnx_op){node->op_name, 1, node->op || node->function}))
            return;
    }
    onnx->info.ops = ops.items;
    onnx->info.op_count = ops.count;
}

static void list_weights(weft_onnx *onnx) {
    const wf_onnx_graph *graph = &onnx->main.graph;
    weft_stored_tensor *weights =
        WF_NEW(&onnx->arena, weft_stored_tensor, graph->initializers.count + graph->nodes.count);
    onnx->info.weights = weights;
    for (int i = 0; i < graph->initializers.count && weights; i++)
        weights[onnx->info.weight_count++] = graph->initializers.items[i]->stored;
    for (int i = 0; i < graph->nodes.count && weights; i++) {
        const wf_onnx_node *node = graph->nodes.items[i];
        if (strcmp(node->op_name, "Constant") == 0 && node->attributes.count == 1 &&
            node->attributes.items[0]->tensor)
            weights[onnx->info.weight_count++] = node->attributes.items[0]->tensor->stored;
    }
}

/* Equal names keep the order in which they were read. */
typedef struct ranked {
    wf_onnx_tensor *tensor;
    int rank;
} ranked;

static int by_name_and_rank(const void *a, const void *b) {
    const ranked *first = a, *second = b;
    int order = strcmp(first->tensor->stored.name, second->tensor->stored.name);
    return order ? order : first->rank - second->rank;
}

/* Tensors become variables, and those of two subgraphs or functions may have one name. Numbering
 * any name with a '#' too keeps it from meeting a numbered one. */
static void make_names_unique(weft_onnx *onnx) {
    int count = onnx->all_tensors.count;
    ranked *all = WF_NEW(&onnx->arena, ranked, count);
    if (!all)
        return;
    for (int i = 0; i < count; i++)
        all[i] = (ranked){onnx->all_tensors.items[i], i};
    qsort(all, (size_t)count, sizeof *all, by_name_and_rank);
    const char *previous = "";
    for (int i = 0; i < count; i++) {
        const char *name = all[i].tensor->stored.name;
        if (strcmp(name, previous) == 0 || strchr(name, '#'))
            all[i].tensor->stored.name = wf_format(&onnx->arena, "%s#%d", name, all[i].rank);
        previous = name;
    }
}

/* ---- What is not supported ---- */

typedef struct lacks {
    wf_arena *arena;
    WF_LIST(const char *) items;
    size_t length;
    int more; /* past the longest list */
} lacks;

static void lack(lacks *self, const char *what) {
    for (int i = 0; i < self->items.count; i++)
        if (strcmp(self->items.items[i], what) == 0)
            return;
    self->length += strlen(what) + strlen(", ");
    if (self->length > LONGEST_LIST && self->items.count > 0)
        self->more++;
    else
        (void)WF_PUSH(self->arena, &self->items, what);
}

static void check_type(lacks *self, const char *name) {
    const wf_onnx_type *type = wf_onnx_type_named(name);
    if (!type || type->kind == WF_STORED_OPAQUE)
        lack(self, wf_format(self->arena, "%s as %s", name,
                             type ? "the type of a tensor" : "an input or an output"));
}

static void check_opset(lacks *self, const wf_onnx_body *body) {
    if (body->opset != 0 && (body->opset < WF_ONNX_FIRST_OPSET || body->opset > WF_ONNX_LAST_OPSET))
        lack(self, wf_format(self->arena, "opset %d (Weft reads %d to %d)", body->opset,
                             WF_ONNX_FIRST_OPSET, WF_ONNX_LAST_OPSET));
}

static void find_lacks(const weft_onnx *onnx, lacks *self) {
    const weft_onnx_info *info = &onnx->info;
    check_opset(self, &onnx->main);
    for (int i = 0; i < onnx->functions.count; i++)
        check_opset(self, onnx->functions.items[i]);
    for (int i = 0; i < info->input_count; i++)
        check_type(self, info->inputs[i].dtype);
    /* An output with no type has the one that it comes to have. */
    for (int i = 0; i < info->output_count; i++)
        if (strcmp(info->outputs[i].dtype, "UNKNOWN") != 0)
            check_type(self, info->outputs[i].dtype);
    for (int i = 0; i < onnx->all_tensors.count; i++)
        check_type(self, onnx->all_tensors.items[i]->stored.dtype);
    if (onnx->has_sparse_tensors)
        lack(self, "sparse tensors");
    for (int i = 0; i < info->op_count; i++)
        if (!info->ops[i].supported)
            lack(self, wf_format(self->arena, "the op %s", info->ops[i].name));
}

static const char *describe_lacks(weft_onnx *onnx) {
    lacks found = {&onnx->arena};
    find_lacks(onnx, &found);
    const char *text = NULL;
    for (int i = 0; i < found.items.count; i++)
        text = wf_format(&onnx->arena, "%s%s %s", text ? text : "Weft does not support",
                         text ? "," : "", found.items.items[i]);
    return found.more ? wf_format(&onnx->arena, "%s, and %d more", text, found.more) : text;
}

void wf_onnx_summarize(wf_onnx_reader *reader) {
    weft_onnx *onnx = reader->onnx;
    weft_onnx_info *info = &onnx->info;
    if (!wf_wire_is_good(&reader->wire))
        return;
    info->inputs = onnx->main.graph.input_ports.items;
    info->input_count = onnx->main.graph.input_ports.count;
    info->optional_inputs = onnx->main.graph.optional_ports.items;
    info->optional_input_count = onnx->main.graph.optional_ports.count;
    info->outputs = onnx->main.graph.output_ports.items;
    info->output_count = onnx->main.graph.output_ports.count;
    info->metadata = onnx->metadata.items;
    info->metadata_count = onnx->metadata.count;
    info->opset = onnx->main.opset;
    list_ops(onnx);
    list_weights(onnx);
    make_names_unique(onnx);
    info->unsupported = describe_lacks(onnx);
}
