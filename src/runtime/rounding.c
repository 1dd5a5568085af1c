#include "runtime/rounding.h"

#include "compile/patterns.h"
#include "runtime/storage.h"

/* The parameter that is the product's second operand, transposed; or NULL. */
static wf_variable *weight_of(const wf_node *node) {
    if (node->op != WF_MATMUL)
        return NULL;
    const wf_node *b = wf_bare(node->inputs[1]);
    if (b->op != WF_PERMUTE || b->shape.rank != 2 || b->inputs[0]->op != WF_VARIABLE ||
        !wf_shape_equal(&node->inputs[1]->shape,
                        &WEFT_SHAPE(1, b->shape.dims[0], b->shape.dims[1])))
        return NULL;
    wf_variable *variable = (wf_variable *)b->inputs[0]->attributes.variable;
    return variable->info.role == WEFT_ROLE_PARAMETER ? variable : NULL;
}

static weft_storage_type rounded_type(const wf_rounder *self, const weft_variable *weight) {
    if (self->precision == WEFT_PRECISION_INT8 && !wf_is_quantized(weight->storage) &&
        weft_storage_bytes(WEFT_STORAGE_Q8_0, weight->shape.dims[1]) > 0)
        return WEFT_STORAGE_Q8_0;
    return weight->storage == WEFT_STORAGE_PLAIN ? WEFT_STORAGE_F16 : weight->storage;
}

static weft_tensor copy_of(wf_rounder *self, weft_graph *graph, wf_variable *weight) {
    const char *name = wf_format(&graph->arena, "rounded.%s", weight->info.name);
    if (graph->arena.failed)
        return wf_out_of_memory(graph);
    weft_variable info = {name, WEFT_ROLE_STATE, WEFT_F32, weight->info.shape};
    weft_tensor copy = wf_declare(graph, &info, NULL);
    for (int i = 0; i < self->weights.count; i++)
        if (self->weights.items[i].weight == weight)
            return copy;
    wf_rounded_weight added = {weight, wf_model_find(graph->model, name)};
    if (!added.copy || !WF_PUSH(&self->arena, &self->weights, added))
        return wf_out_of_memory(graph);
    added.copy->info.storage = rounded_type(self, &weight->info);
    return copy;
}

static void round_node(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    wf_rounder *self = rewriter->context;
    wf_variable *weight = weight_of(node);
    if (weight && rounded_type(self, &weight->info) != weight->info.storage)
        results[0] = weft_matmul(node->inputs[0],
                                 weft_transpose(copy_of(self, rewriter->graph, weight), 0, 1));
    else
        wf_keep(rewriter, node, results);
}

/* With no gradients to vanish, the three more bits of f16 are worth more than bf16's range. But a
 * model that was published in bf16 may need that range, and tensor cores take it as it is. */
static weft_precision mixed_for(const weft_model *model) {
    for (int i = 0; i < model->variables.count; i++)
        if (model->variables.items[i]->info.storage == WEFT_STORAGE_BF16)
            return WEFT_PRECISION_MIXED;
    return WEFT_PRECISION_MIXED_F16;
}

weft_status wf_rounder_compile(wf_rounder *rounder, const weft_graph *graph, bool fixed_sizes,
                               weft_program **program) {
    weft_compile_options options = {fixed_sizes};
    if (rounder->precision == WEFT_PRECISION_F32 || weft_graph_status(graph) != WEFT_OK)
        return weft_program_create(graph, &options, program);
    options.precision = rounder->precision == WEFT_PRECISION_MIXED ? mixed_for(rounder->model)
                                                                   : WEFT_PRECISION_MIXED_F16;
    weft_graph *rounded = wf_rewrite(graph, round_node, rounder, NULL);
    weft_status status = weft_graph_status(rounded);
    if (status == WEFT_OK)
        status = wf_rounder_refresh(rounder);
    if (status == WEFT_OK)
        status = weft_program_create(rounded, &options, program);
    weft_graph_destroy(rounded);
    return status;
}

weft_status wf_rounder_refresh(wf_rounder *rounder) {
    for (int i = 0; i < rounder->weights.count; i++) {
        wf_rounded_weight *each = &rounder->weights.items[i];
        if (each->is_copied && each->version == each->weight->version)
            continue;
        WF_TRY(wf_variable_convert(rounder->model, each->copy, each->weight));
        each->is_copied = true;
        each->version = each->weight->version;
    }
    return WEFT_OK;
}

void wf_rounder_free(wf_rounder *rounder) {
    wf_arena_free(&rounder->arena);
}
