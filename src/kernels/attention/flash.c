/* How the kernels of flash attention reach their operands, and which rows a workgroup takes. */
#include "kernels/attention/flash.h"

enum {
    PLAIN_BINDINGS = 8 /* of the largest kernel, without a mask or dropout */
};

static bool is_given(const wf_node *attention, int input) {
    return !wf_is_constant(wf_storage_of(attention->inputs[input]), 1);
}

bool wf_suits_flash(const wf_target *target, const wf_node *attention) {
    const weft_tensor *in = attention->inputs;
    int bindings = PLAIN_BINDINGS + is_given(attention, WF_DROPOUT) + is_given(attention, WF_MASK);
    if (bindings > target->max_storage_buffers ||
        wf_bytes_of(attention) > target->max_binding_bytes)
        return false;
    for (int i = 0; i < attention->input_count; i++)
        if (wf_bytes_of(in[i]) > target->max_binding_bytes)
            return false;
    const int widths[] = {(int)weft_dim(in[WF_QUERY], -1), (int)weft_dim(in[WF_VALUE], -1)};
    bool has_many = weft_dim(in[WF_QUERY], -2) >= WF_FEWEST_QUERIES;
    if (has_many && wf_flash_fits_registers(target, widths, attention->attributes.value))
        return true;
    if (widths[0] > WF_WIDEST_HEAD || widths[1] > WF_WIDEST_HEAD)
        return false;
    if (!has_many)
        return attention->op == WF_ATTENTION &&
               wf_flash_fits_query(target, widths, weft_dim(in[WF_KEY], -2));
    return wf_flash_fits_opaque(target, widths) || wf_flash_fits_lanes(target, widths);
}

static wf_flash flash_of(const wf_node *node) {
    const int of_queries[] = {WF_QUERY, WF_UPSTREAM};
    const int of_keys[] = {WF_KEY, WF_VALUE};
    wf_flash flash = {node, node->op != WF_FLASH, node->op == WF_FLASH_KEYS,
                      is_given(node, WF_MASK), is_given(node, WF_DROPOUT)};
    for (int i = 0; i < 2; i++) {
        flash.widths[i] = (int)weft_dim(node->inputs[of_keys[i]], -1);
        flash.own_inputs[i] = flash.owns_keys ? of_keys[i] : of_queries[i];
        flash.other_inputs[i] = flash.owns_keys ? of_queries[i] : of_keys[i];
    }
    flash.sums[0] = flash.backward;
    flash.sums[1] = node->op != WF_FLASH_QUERIES;
    return flash;
}

static wf_position place_in(const wf_node *tensor) {
    return (wf_position){tensor->shape, {"batch", "row", "column"}, WF_VECTOR, 2};
}

static wf_position row_of(const wf_node *tensor) {
    return (wf_position){wf_shape_front(&tensor->shape, 2), {"batch", "row"}, 1};
}

/* A mask or a dropout factor. Rows past the end repeat the last. */
static const char *read_pair(wf_kernel *kernel, const wf_node *node, int input) {
    return wf_read_node(
        kernel, node->inputs[input],
        (wf_position){node->inputs[input]->shape,
                      {"batch", "min(query, sizes.queries - 1)", "min(key, sizes.keys - 1)"},
                      1});
}

static void emit_pairs(wf_kernel *kernel, const wf_flash *flash) {
    const wf_node *node = flash->node;
    const char *pair = flash->owns_keys ? "key: u32, query: u32" : "query: u32, key: u32";
    const char *visible =
        node->attributes.mode ? "key + sizes.queries <= query + sizes.keys" : "true";
    wf_line(kernel, "fn precedes(%s) -> bool { return %s; }", pair, visible);
    if (flash->has_mask)
        visible = wf_string(kernel, "(%s) & %s", visible, read_pair(kernel, node, WF_MASK));
    wf_line(kernel, "fn visible(batch: u32, %s) -> bool { return %s; }", pair, visible);
    wf_line(kernel, "fn factor(batch: u32, %s) -> f32 { return %s; }\n", pair,
            flash->has_dropout ? read_pair(kernel, node, WF_DROPOUT) : "1");
}

static void emit_loads(wf_kernel *kernel, const wf_group *group, const wf_flash *flash) {
    const wf_node *node = flash->node;
    for (int i = 0; i < 2; i++) {
        wf_position other = place_in(node->inputs[flash->other_inputs[i]]);
        wf_emit_input(kernel, group, flash->other_inputs[i], i ? "other1" : "other0", &other);
        if (i > 0 && !flash->backward)
            continue;
        wf_position own = place_in(node->inputs[flash->own_inputs[i]]);
        wf_emit_input(kernel, group, flash->own_inputs[i], i ? "own1" : "own0", &own);
    }
    if (!flash->backward)
        return;
    wf_position row = row_of(node->inputs[WF_QUERY]);
    wf_line(kernel, "fn log_sum(batch: u32, row: u32) -> f32 { return %s; }",
            wf_read_node(kernel, node->inputs[WF_LOG_SUM], row));
    wf_line(kernel, "fn mean(batch: u32, row: u32) -> f32 { return %s; }\n",
            wf_read_node(kernel, node->inputs[WF_MEAN], row));
}

static void emit_stores(wf_kernel *kernel, const wf_group *group, const wf_flash *flash) {
    const wf_node *node = flash->node;
    wf_position first = place_in(node);
    wf_emit_store(kernel, group, flash->backward ? "store0" : "store1", &first);
    if (node->result_count == 1)
        return;
    const wf_node *result = node->graph->nodes.items[node->id + 1];
    wf_operand second = wf_node_operand(kernel, result);
    wf_position position = flash->backward ? place_in(result) : row_of(result);
    if (flash->backward) {
        wf_line(kernel, "fn store1(batch: u32, row: u32, column: u32, value: vec4f) {");
        wf_write(kernel, &second, &position, "value");
    } else {
        wf_line(kernel, "fn store_log_sum(batch: u32, row: u32, value: f32) {");
        wf_write(kernel, &second, &position, "value");
    }
    wf_line(kernel, "}\n");
}

void wf_generate_flash(wf_kernel *kernel, const wf_group *group) {
    const wf_flash flash = flash_of(group->anchor);
    const wf_node *node = flash.node;
    int64_t queries = weft_dim(node->inputs[WF_QUERY], 1);
    int64_t keys = weft_dim(node->inputs[WF_KEY], 1);
    wf_size_u32(kernel, "queries", queries);
    wf_size_u32(kernel, "keys", keys);
    wf_size_u32(kernel, "own", flash.owns_keys ? keys : queries);
    wf_size_u32(kernel, "others", flash.owns_keys ? queries : keys);
    wf_size_f32(kernel, "scale", node->attributes.value);
    int columns =
        flash.widths[0] * (1 + flash.sums[0]) + flash.widths[1] * (flash.backward + flash.sums[1]);
    kernel->operations += (node->attributes.mode ? 1 : 2) * (double)node->shape.dims[0] *
                          (double)queries * (double)keys * columns;

    emit_loads(kernel, group, &flash);
    emit_pairs(kernel, &flash);
    emit_stores(kernel, group, &flash);
    if (queries < WF_FEWEST_QUERIES)
        wf_emit_flash_query(kernel, &flash);
    else if (wf_flash_fits_registers(kernel->target, flash.widths, node->attributes.value))
        wf_emit_flash_registers(kernel, &flash);
    else if (wf_flash_fits_opaque(kernel->target, flash.widths))
        wf_emit_flash_opaque(kernel, &flash);
    else
        wf_emit_flash_lanes(kernel, &flash);
}
