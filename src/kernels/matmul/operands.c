/* How a matmul reads strided operands and writes its result, and the kernel of a graph's matmul. */
#include "kernels/blocks/blocks.h"
#include "kernels/fused.h"
#include "kernels/matmul/matmul.h"

/* One operand as [batch, ., .], with k on one of the last two axes. */
typedef struct matrix {
    const wf_operand *operand;
    weft_shape shape;
    int k_axis;
    char name;
    const char *other, *other_size; /* the coordinate that is not k */
    bool inside;                    /* no tile reaches past that size */
    const char *k_size;
} matrix;

static int other_axis(const matrix *from) {
    return 3 - from->k_axis;
}

static bool lies_along_k(const wf_view *view, const weft_shape *shape, int k_axis) {
    int64_t other = wf_stride_along(view, shape, 3 - k_axis);
    return other != 1 && (wf_stride_along(view, shape, k_axis) == 1 || other != 0);
}

/* `width` elements from lane `lane` on. Coordinates are clamped, so no read leaves the operand. */
static const char *read_lanes(wf_kernel *kernel, const matrix *from, bool along_k, bool ragged,
                              int lane, int width) {
    const char *k = along_k && lane > 0 ? wf_string(kernel, "k + %d", lane) : "k";
    const char *other =
        !along_k && lane > 0 ? wf_string(kernel, "%s + %d", from->other, lane) : from->other;
    wf_position position = {
        from->shape, {"batch"}, width, along_k ? from->k_axis : other_axis(from)};
    position.coordinates[other_axis(from)] =
        from->inside
            ? wf_string(kernel, "(%s)", other)
            : wf_string(kernel, "min(%s, %s - %d)", other, from->other_size, along_k ? 1 : width);
    position.coordinates[from->k_axis] =
        ragged ? wf_string(kernel, "min(%s, %s - %d)", k, from->k_size, along_k ? width : 1) : k;
    if (width == WF_RUN) /* past k it is finite, and the other operand is 0 */
        return wf_read_run(kernel, from->operand, &position);
    bool as_halves = width == WF_HALVES;
    const char *value = (as_halves ? wf_read_halves : wf_read)(kernel, from->operand, &position);
    if (!ragged || !value)
        return value;
    return wf_string(kernel, "select(%s(), %s, %s < %s)",
                     as_halves ? "vec4u" : wf_value_type(WEFT_F32, width), value, k, from->k_size);
}

/* Gives whether the function's vectors lie along k. */
static bool emit_load(wf_kernel *kernel, const matrix *from, const wf_tile *tile, bool *as_halves) {
    bool along_k = lies_along_k(&from->operand->view, &from->shape, from->k_axis);
    bool ragged = from->shape.dims[from->k_axis] % tile->k != 0;
    int width = wf_width_for(from->shape.dims[along_k ? from->k_axis : other_axis(from)]);
    const char *halves = wf_is_cooperative_tile(tile)
                             ? read_lanes(kernel, from, along_k, ragged, 0, WF_HALVES)
                             : NULL;
    *as_halves = halves != NULL;
    wf_line(kernel, "fn %s_%c(batch: u32, %s: u32, k: u32) -> %s {", halves ? "halves" : "load",
            from->name, from->other, halves ? "vec4u" : "vec4f");
    if (halves) {
        wf_line(kernel, "return %s;", halves);
    } else if (width == WF_VECTOR) {
        wf_line(kernel, "return %s;", read_lanes(kernel, from, along_k, ragged, 0, width));
    } else {
        for (int lane = 0; lane < WF_VECTOR; lane++)
            wf_line(kernel, "let v%d = %s;", lane,
                    read_lanes(kernel, from, along_k, ragged, lane, 1));
        wf_line(kernel, "return vec4f(v0, v1, v2, v3);");
    }
    wf_line(kernel, "}\n");
    return along_k;
}

/* Emits run_b, if tensor cores can have the operand in runs. */
static bool emit_runs(wf_kernel *kernel, const matrix *from, const wf_tile *tile, bool *along_k) {
    *along_k = lies_along_k(&from->operand->view, &from->shape, from->k_axis);
    bool ragged = from->shape.dims[from->k_axis] % tile->k != 0;
    const char *run =
        wf_is_cooperative_tile(tile) ? read_lanes(kernel, from, *along_k, ragged, 0, WF_RUN) : NULL;
    if (run)
        wf_line(kernel, "fn run_b(batch: u32, column: u32, k: u32) -> Run16 { return %s; }\n", run);
    return run != NULL;
}

/* Whether the kernel leaves out the bounds of rows and columns. The largest tiles are fast enough
 * to feel them, and without them the loads of what is fused on can all be under way at once. */
static bool is_whole(const wf_product *product, const wf_tile *tile) {
    bool is_fast =
        wf_is_cooperative_tile(tile) || wf_is_heavy_tile(tile) || wf_is_pipelined_tile(tile);
    return is_fast && product->m % tile->m == 0 && product->n % tile->n == 0;
}

/* The operands are called `name` and the letter after it. */
static void describe_pair(const wf_product *product, const wf_operand *a, const wf_operand *b,
                          char name, bool whole, matrix pair[2]) {
    const char *k_size = name == 'a' ? "sizes.k" : "sizes.added_k";
    pair[0] = (matrix){a,     WEFT_SHAPE(product->batches, product->m, product->k),
                       2,     name,
                       "row", "sizes.m",
                       whole, k_size};
    pair[1] = (matrix){b,        WEFT_SHAPE(product->batches, product->k, product->n),
                       1,        (char)(name + 1),
                       "column", "sizes.n",
                       whole,    k_size};
}

void wf_emit_matmul_loads(wf_kernel *kernel, wf_product *product, const wf_tile *tile,
                          const wf_operand *a, const wf_operand *b) {
    matrix pair[2];
    describe_pair(product, a, b, 'a', is_whole(product, tile), pair);
    product->a_along_k = emit_load(kernel, &pair[0], tile, &product->a_has_halves);
    product->b_has_runs = emit_runs(kernel, &pair[1], tile, &product->b_along_k);
    if (!product->b_has_runs)
        product->b_along_k = emit_load(kernel, &pair[1], tile, &product->b_has_halves);
}

/* The same for the second pair of a WF_MATMUL, which goes a matrix's depth at a time. */
static wf_product emit_added_loads(wf_kernel *kernel, const wf_node *node, wf_tile tile) {
    wf_product product = wf_product_of(node);
    product.k = weft_dim(node->inputs[WF_ADDED_A], 2);
    tile.k = kernel->target->matrix.k;
    wf_operand p = wf_node_operand(kernel, node->inputs[WF_ADDED_A]);
    wf_operand q = wf_node_operand(kernel, node->inputs[WF_ADDED_B]);
    matrix pair[2];
    describe_pair(&product, &p, &q, 'p', is_whole(&product, &tile), pair);
    product.a_along_k = emit_load(kernel, &pair[0], &tile, &product.a_has_halves);
    product.b_along_k = emit_load(kernel, &pair[1], &tile, &product.b_has_halves);
    return product;
}

void wf_emit_matmul_store(wf_kernel *kernel, int width) {
    wf_line(kernel, "fn store(slot: u32, row: u32, column: u32, value: vec4f) {");
    if (width == WF_VECTOR)
        wf_line(kernel,
                "if row < sizes.m && column < sizes.n { store_inside(slot, row, column, value); }");
    else
        wf_emit(kernel, "for (var i = 0u; i < 4 && row < sizes.m && column + i < sizes.n; i++) {\n"
                        "    store_inside(slot, row, column + i, value[i]);\n"
                        "}\n");
    wf_line(kernel, "}\n");
}

wf_product wf_product_of(const wf_node *matmul) {
    const int64_t *a = matmul->inputs[0]->shape.dims;
    wf_view left = wf_view_of(matmul->inputs[0]);
    wf_view right = wf_view_of(matmul->inputs[1]);
    return (wf_product){.batches = a[0],
                        .m = a[1],
                        .n = matmul->inputs[1]->shape.dims[2],
                        .k = a[2],
                        .parts = matmul->attributes.parts,
                        .triangle = matmul->attributes.triangle,
                        .a_along_k = lies_along_k(&left, &matmul->inputs[0]->shape, 2),
                        .b_along_k = lies_along_k(&right, &matmul->inputs[1]->shape, 1),
                        .strided = true,
                        .b_has_runs = wf_is_quantized(wf_storage_of(matmul->inputs[1])->storage)};
}

void wf_generate_matmul(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    wf_product product = wf_product_of(node);
    const wf_tile *tile = wf_tile_for(kernel, &product);
    wf_operand a = wf_node_operand(kernel, node->inputs[0]);
    wf_operand b = wf_node_operand(kernel, node->inputs[1]);
    int width = wf_width_for(product.n);
    wf_emit_matmul_loads(kernel, &product, tile, &a, &b);
    wf_product added;
    if (node->input_count > WF_ADDED_A) {
        added = emit_added_loads(kernel, node, *tile);
        product.added = &added;
    }
    bool whole = is_whole(&product, tile);
    wf_emit_store(kernel, group, whole ? "store" : "store_inside",
                  &(wf_position){node->shape, {"slot", "row", "column"}, width, 2});
    if (!whole)
        wf_emit_matmul_store(kernel, width);
    wf_emit_matmul(kernel, &product, tile);
}
