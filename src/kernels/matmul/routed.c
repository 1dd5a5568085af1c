/* The product whose matrix is chosen for each block of rows. Blocks of many rows take the tiled
 * loop. With few, as in decoding, a reduction group works out each result. */
#include "kernels/fused.h"
#include "kernels/matmul/matmul.h"
#include "kernels/reduction_group.h"

enum {
    MATRICES,
    CHOICES,
    ROWS,
    MOST_UNTILED_ROWS = 4
};

/* `matrix_of` stays inside the matrices, so a block with none must skip its sum. */
static void emit_choice(wf_kernel *kernel, const wf_node *node) {
    const wf_node *choices = node->inputs[CHOICES];
    const char *count = wf_size_u32(kernel, "matrices", node->inputs[MATRICES]->shape.dims[0]);
    wf_line(kernel, "fn choice(batch: u32) -> u32 { return u32(%s); }",
            wf_read_node(kernel, choices, (wf_position){choices->shape, {"batch"}, 1}));
    wf_line(kernel, "fn has_matrix(batch: u32) -> bool { return choice(batch) < %s; }", count);
    wf_line(kernel, "fn matrix_of(batch: u32) -> u32 { return min(choice(batch), %s - 1); }\n",
            count);
}

static void generate_untiled(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor, *x = node->inputs[ROWS], *table = node->inputs[MATRICES];
    int64_t k = x->shape.dims[2];
    wf_reduction sum = {WF_COMBINE_SUM, WEFT_F32, wf_width_for(k)};
    wf_reduction_group reducers = wf_row_reducers(kernel->target, node->count, k / sum.width);
    int results_a_group = reducers.threads / reducers.lanes;
    kernel->operations += 2 * (double)node->count * (double)k;

    wf_emit_store(kernel, group, "store", &(wf_position){node->shape, {"batch", "row", "n"}, 1, 2});
    wf_declare_reducers(kernel, reducers, (wf_reduction){WF_COMBINE_SUM, WEFT_F32, 1});
    wf_begin_main(kernel, wf_ceil_div(node->count, results_a_group), reducers.threads);
    wf_line(kernel, "let lane = thread %% %d;", reducers.lanes);
    wf_line(kernel, "let own = group * %d + thread / %d;", results_a_group, reducers.lanes);
    /* Threads past the end repeat the last result, so that all reach the barriers. */
    wf_line(kernel, "let index = min(own, %s - 1);", wf_size_u32(kernel, "count", node->count));
    wf_line(kernel, "let n = index %% %s;", wf_size_u32(kernel, "n", node->shape.dims[2]));
    wf_line(kernel, "let row = index / sizes.n %% %s;", wf_size_u32(kernel, "m", x->shape.dims[1]));
    wf_line(kernel, "let batch = index / sizes.n / sizes.m;");
    wf_line(kernel, "let chosen = matrix_of(batch);");
    wf_line(kernel, "let end = select(0u, %s, has_matrix(batch));", wf_size_u32(kernel, "k", k));
    const char *left =
        wf_read_node(kernel, x, (wf_position){x->shape, {"batch", "row", "column"}, sum.width, 2});
    const char *right = wf_read_node(
        kernel, table, (wf_position){table->shape, {"chosen", "n", "column"}, sum.width, 2});
    wf_emit_row_total(kernel, reducers, sum, "total", wf_string(kernel, "%s * %s", left, right),
                      NULL, "end");
    wf_line(kernel, "if lane == 0 && own == index { store(batch, row, n, total); }");
    wf_line(kernel, "}");
}

/* Both operands are [., rows or columns, k]. */
static bool lies_along_k(const wf_node *input) {
    wf_view view = wf_view_of(input);
    return wf_stride_along(&view, &input->shape, 1) != 1;
}

/* Coordinates are clamped, so no read leaves the operand. */
static void emit_load(wf_kernel *kernel, const wf_node *input, char name, const char *batch,
                      const char *size) {
    bool along_k = lies_along_k(input);
    int axis = along_k ? 2 : 1;
    int width = wf_width_for(input->shape.dims[axis]);
    wf_operand operand = wf_node_operand(kernel, input);
    wf_line(kernel, "fn load_%c(batch: u32, at: u32, k: u32) -> vec4f {", name);
    wf_line(kernel, "let own = %s;", batch);
    for (int lane = 0; lane < WF_VECTOR; lane += width) {
        const char *k = wf_string(kernel, "k + %d", along_k ? lane : 0);
        wf_position position = {
            input->shape,
            {"own",
             wf_string(kernel, "min(at + %d, %s - %d)", along_k ? 0 : lane, size,
                       along_k ? 1 : width),
             wf_string(kernel, "min(%s, sizes.k - %d)", k, along_k ? width : 1)},
            width,
            axis};
        wf_line(kernel, "let v%d = select(%s(), %s, %s < sizes.k);", lane,
                wf_value_type(WEFT_F32, width), wf_read(kernel, &operand, &position), k);
    }
    wf_line(kernel, "return %s;\n}\n", width == WF_VECTOR ? "v0" : "vec4f(v0, v1, v2, v3)");
}

static void generate_tiled(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor, *x = node->inputs[ROWS];
    wf_product product = {.batches = x->shape.dims[0],
                          .m = x->shape.dims[1],
                          .n = node->shape.dims[2],
                          .k = x->shape.dims[2],
                          .parts = 1,
                          .a_along_k = lies_along_k(x),
                          .b_along_k = lies_along_k(node->inputs[MATRICES]),
                          .narrowing = "if !has_matrix(batch) { end = 0; }\n"};
    const wf_tile *tile = wf_tile_for(kernel, &product);
    int width = wf_width_for(product.n);
    emit_load(kernel, x, 'a', "batch", "sizes.m");
    emit_load(kernel, node->inputs[MATRICES], 'b', "matrix_of(batch)", "sizes.n");
    wf_emit_store(kernel, group, "store_inside",
                  &(wf_position){node->shape, {"slot", "row", "column"}, width, 2});
    wf_emit_matmul_store(kernel, width);
    wf_emit_matmul(kernel, &product, tile);
}

void wf_generate_routed(wf_kernel *kernel, const wf_group *group) {
    emit_choice(kernel, group->anchor);
    if (group->anchor->shape.dims[1] <= MOST_UNTILED_ROWS)
        generate_untiled(kernel, group);
    else
        generate_tiled(kernel, group);
}
