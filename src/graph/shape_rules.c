/* The type and shape of each primitive's results. The builders have checked what users can get
 * wrong about ranks and sizes, so these check types alone. */
#include "graph/ops/custom.h"
#include "graph/rules.h"

static bool set(wf_node *node, weft_dtype dtype, weft_shape shape) {
    node->dtype = dtype;
    node->shape = shape;
    return true;
}

static bool alike(const wf_node *node, const wf_node *a, const wf_node *b) {
    if (a->dtype == b->dtype && wf_shape_equal(&a->shape, &b->shape))
        return true;
    wf_mistake(node->graph, WEFT_ERROR_SHAPE, "%s: the operands are %s %s and %s %s%s",
               wf_ops[node->op].name, weft_dtype_name(a->dtype), wf_shape_text(&a->shape).text,
               weft_dtype_name(b->dtype), wf_shape_text(&b->shape).text,
               a->dtype != b->dtype ? "; use weft_cast" : "");
    return false;
}

bool wf_like_first(wf_node *node) {
    return set(node, node->inputs[0]->dtype, node->inputs[0]->shape);
}

bool wf_like_all(wf_node *node) {
    for (int i = 1; i < node->input_count; i++)
        if (!alike(node, node->inputs[0], node->inputs[i]))
            return false;
    return wf_like_first(node);
}

bool wf_infer_comparison(wf_node *node) {
    return wf_like_all(node) && set(node, WEFT_BOOL, node->shape);
}

bool wf_infer_where(wf_node *node) {
    const wf_node *yes = node->inputs[1];
    return wf_check_dtype("where", "condition", node->inputs[0], WEFT_BOOL) &&
           alike(node, yes, node->inputs[2]) && set(node, yes->dtype, yes->shape);
}

bool wf_infer_gather(wf_node *node) {
    wf_like_first(node);
    node->shape.dims[1] = node->inputs[1]->count;
    return true;
}

bool wf_infer_reduce(wf_node *node) {
    wf_like_first(node);
    node->shape.dims[1] = node->attributes.parts;
    return true;
}

bool wf_infer_matmul(wf_node *node) {
    wf_like_first(node);
    node->shape.dims[0] *= node->attributes.parts;
    node->shape.dims[2] = node->inputs[1]->shape.dims[2];
    return true;
}

bool wf_infer_segments(wf_node *node) {
    wf_like_first(node);
    node->shape.dims[0] *= node->attributes.parts;
    node->shape.dims[1] = node->attributes.length;
    return true;
}

bool wf_infer_search(wf_node *node) {
    return set(node, WEFT_I32, node->inputs[0]->shape);
}

bool wf_infer_per_row(wf_node *node) {
    wf_like_first(node);
    node->shape.dims[node->shape.rank - 1] = 1;
    return true;
}

bool wf_infer_attention(wf_node *node) {
    wf_like_first(node);
    node->shape.dims[node->shape.rank - 1] = weft_dim(node->inputs[2], -1);
    return true;
}

bool wf_like_key(wf_node *node) {
    return set(node, WEFT_F32, node->inputs[WF_KEY]->shape);
}

bool wf_also_value(const wf_node *node, int index, wf_node *result) {
    return index == 1 && set(result, WEFT_F32, node->inputs[WF_VALUE]->shape);
}

bool wf_also_per_row(const wf_node *node, int index, wf_node *result) {
    weft_shape shape = node->shape;
    shape.dims[shape.rank - 1] = 1;
    return index == 1 && set(result, WEFT_F32, shape);
}

bool wf_also_normalizer(const wf_node *node, int index, wf_node *result) {
    weft_shape shape = node->shape;
    shape.dims[shape.rank - 1] = 2;
    return index == 1 && set(result, WEFT_F32, shape);
}

bool wf_also_two_per_row(const wf_node *node, int index, wf_node *result) {
    return index <= 2 && wf_also_per_row(node, 1, result);
}

bool wf_also_order(const wf_node *node, int index, wf_node *result) {
    return index == 1 && set(result, WEFT_I32, node->shape);
}

bool wf_also_custom(const wf_node *node, int index, wf_node *result) {
    const weft_custom_kernel *kernel = &node->attributes.custom->given;
    return index < kernel->output_count &&
           set(result, kernel->outputs[index].dtype, kernel->outputs[index].shape);
}

bool wf_also_key_and_value(const wf_node *node, int index, wf_node *result) {
    return index <= 2 && set(result, WEFT_F32, node->inputs[index]->shape);
}
