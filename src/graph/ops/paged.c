#include "graph/ops/paged.h"

#include "graph/ops/compose.h"
#include "graph/rules.h"

enum {
    SOFTMAX_VALUES = 4 /* after each part's sum */
};

static bool describe_attended(const wf_node *node, wf_node *result) {
    int64_t parts = node->attributes.parts;
    result->dtype = WEFT_F32;
    result->shape = node->inputs[WF_PAGED_QUERY]->shape;
    if (parts > 1)
        result->shape.dims[2] = parts * (result->shape.dims[2] + SOFTMAX_VALUES);
    return true;
}

bool wf_infer_paged(wf_node *node) {
    return describe_attended(node, node);
}

bool wf_also_attended(const wf_node *node, int index, wf_node *result) {
    return index == 1 && describe_attended(node, result);
}

weft_tensor wf_cached_attention(const weft_tensor inputs[WF_PAGED_INPUTS],
                                const wf_paged_options *options) {
    int count = inputs[WF_PAGED_TURNS] ? WF_PAGED_INPUTS : WF_PAGED_TURNS;
    WF_LIST_OF_OPERANDS("cached_attention", inputs, count);
    weft_tensor positions = inputs[WF_PAGED_POSITIONS], tables = inputs[WF_PAGED_TABLES];
    weft_graph *graph = positions->graph;
    int64_t rows = weft_dim(inputs[WF_PAGED_QUERY], 0), sequences = weft_dim(tables, 0);
    WF_TYPES("cached_attention", positions, WF_INTEGERS);
    WF_TYPES("cached_attention", tables, WF_INTEGERS);
    if (!wf_shape_equal(&positions->shape, &WEFT_SHAPE(rows)) || tables->shape.rank != 2 ||
        (sequences != rows && sequences != 1))
        return wf_mistake(graph, WEFT_ERROR_SHAPE,
                          "cached_attention: positions %s and page tables %s do not suit the "
                          "queries %s",
                          wf_shape_text(&positions->shape).text, wf_shape_text(&tables->shape).text,
                          wf_shape_text(&inputs[WF_PAGED_QUERY]->shape).text);
    wf_node node = {.op = WF_CACHED_ATTENTION,
                    .attributes.paged = wf_arena_copy(&graph->arena, options, sizeof *options)};
    if (!node.attributes.paged)
        return wf_out_of_memory(graph);
    for (int i = 0; i < count; i++)
        node.inputs[i] = inputs[i];
    return wf_result(wf_add_write(&node), 1);
}

/* Those of page -1 are all negative. */
static weft_tensor slots_of(weft_tensor pages) {
    weft_tensor firsts = weft_mul_scalar(weft_reshape(pages, WEFT_SHAPE(-1, 1)), WF_PAGE_SLOTS);
    return weft_reshape(weft_add(firsts, weft_arange(pages->graph, WF_PAGE_SLOTS)), WEFT_SHAPE(-1));
}

weft_tensor wf_copy_pages(weft_tensor pool, weft_tensor from, weft_tensor to) {
    WF_OPERANDS("copy_pages", pool, from, to);
    return wf_assign_rows(pool, slots_of(to), weft_gather(pool, 0, slots_of(from)));
}
