/* A weight of 8 bits is a fraction of the largest in its row, which scales the product's column. */
#include "runtime/rounding.h"

#include <float.h>

#include "compile/patterns.h"

enum {
    /* A weight with more is a vocabulary's. Nothing after it averages its errors out, so it is f16.
     */
    MOST_BYTE_ROWS = 30000
};

static weft_tensor declare(weft_graph *graph, const char *prefix, const weft_variable *weight,
                           weft_shape shape, wf_encoding encoding) {
    const char *name = wf_format(&graph->arena, "%s.%s", prefix, weight->name);
    if (graph->arena.failed)
        return wf_out_of_memory(graph);
    weft_tensor copy =
        wf_declare(graph, &(weft_variable){name, WEFT_ROLE_STATE, WEFT_F32, shape}, NULL);
    if (copy->op == WF_VARIABLE)
        copy->encoding = wf_model_find(graph->model, name)->encoding = encoding;
    return copy;
}

static bool has_bytes(const wf_rounder *self, const weft_variable *weight) {
    return self->precision == WEFT_PRECISION_INT8 && weight->shape.dims[0] <= MOST_BYTE_ROWS;
}

static weft_tensor copy_of(const wf_rounder *self, weft_graph *graph, const weft_variable *weight) {
    return declare(graph, "rounded", weight, weight->shape,
                   has_bytes(self, weight) ? WF_BYTE : WF_HALF);
}

static weft_tensor scales_of(weft_graph *graph, const weft_variable *weight) {
    return declare(graph, "scales", weight, WEFT_SHAPE(weight->shape.dims[0], 1), WF_PLAIN);
}

/* The parameter that is the product's second operand, transposed; or NULL. */
static const weft_variable *weight_of(const wf_node *node) {
    if (node->op != WF_MATMUL)
        return NULL;
    const wf_node *b = wf_bare(node->inputs[1]);
    if (b->op != WF_PERMUTE || b->shape.rank != 2 || b->inputs[0]->op != WF_VARIABLE ||
        !wf_shape_equal(&node->inputs[1]->shape,
                        &WEFT_SHAPE(1, b->shape.dims[0], b->shape.dims[1])))
        return NULL;
    const wf_variable *variable = b->inputs[0]->attributes.data;
    return variable->info.role == WEFT_ROLE_PARAMETER ? &variable->info : NULL;
}

static void round_node(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    wf_rounder *self = rewriter->context;
    weft_graph *graph = rewriter->graph;
    const weft_variable *weight = weight_of(node);
    if (!weight) {
        wf_keep(rewriter, node, results);
        return;
    }
    bool known = false;
    for (int i = 0; i < self->weights.count; i++)
        known = known || self->weights.items[i] == weight;
    if (!known && !WF_PUSH(&self->arena, &self->weights, weight))
        wf_out_of_memory(graph);
    results[0] = weft_matmul(node->inputs[0], weft_transpose(copy_of(self, graph, weight), 0, 1));
    if (has_bytes(self, weight))
        results[0] = weft_mul(results[0], weft_reshape(scales_of(graph, weight), WEFT_SHAPE(-1)));
}

static weft_status create_copier(wf_rounder *self) {
    weft_graph *graph = weft_graph_create(self->model);
    for (int i = 0; i < self->weights.count && graph; i++) {
        const weft_variable *weight = self->weights.items[i];
        weft_tensor values = wf_declare(graph, weight, NULL);
        if (has_bytes(self, weight)) {
            weft_tensor largest = weft_max(weft_abs(values), WEFT_AXES(1), true);
            largest = weft_maximum(largest, weft_scalar(graph, FLT_MIN));
            values = weft_div(values, weft_assign(scales_of(graph, weight), largest));
        }
        weft_assign(copy_of(self, graph, weight), values);
    }
    weft_program *copier;
    weft_status status = weft_program_create(graph, NULL, &copier);
    weft_graph_destroy(graph);
    WF_TRY(status);
    weft_program_destroy(self->copier);
    self->copier = copier;
    return wf_rounder_refresh(self);
}

weft_status wf_rounder_compile(wf_rounder *rounder, const weft_graph *graph, bool fixed_sizes,
                               weft_program **program) {
    weft_compile_options options = {fixed_sizes};
    if (rounder->precision == WEFT_PRECISION_F32 || weft_graph_status(graph) != WEFT_OK)
        return weft_program_create(graph, &options, program);
    /* With no gradients to vanish, the three more bits of f16 are worth more than bf16's range. */
    options.precision = WEFT_PRECISION_MIXED_F16;
    int known = rounder->weights.count;
    weft_graph *rounded = wf_rewrite(graph, round_node, rounder, NULL);
    weft_status status = weft_graph_status(rounded);
    if (status == WEFT_OK && (rounder->weights.count > known || !rounder->copier))
        status = create_copier(rounder);
    if (status == WEFT_OK)
        status = weft_program_create(rounded, &options, program);
    else
        rounder->weights.count = known; /* the next try must copy them */
    weft_graph_destroy(rounded);
    return status;
}

weft_status wf_rounder_refresh(wf_rounder *rounder) {
    return rounder->copier ? weft_program_run(rounder->copier) : WEFT_OK;
}

void wf_rounder_free(wf_rounder *rounder) {
    weft_program_destroy(rounder->copier);
    wf_arena_free(&rounder->arena);
}
