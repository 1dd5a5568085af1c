/* How the kernels of flash attention reach their operands, and which rows a workgroup takes. */
#include "kernels/attention/flash.h"

#include "graph/scores.h"

enum {
    PLAIN_BINDINGS = 8 /* of the largest kernel, without a mask or dropout */
};

static bool is_given(const wf_node *attention, int input) {
    return !wf_is_constant(wf_storage_of(attention->inputs[input]), 1);
}

wf_flash_way *wf_flash_way_for(const wf_target *target, const int widths[2], double scale) {
    if (wf_flash_fits_registers(target, widths, scale))
        return wf_emit_flash_registers;
    if (wf_max(widths[0], widths[1]) > WF_WIDEST_HEAD)
        return NULL;
    if (wf_flash_fits_opaque(target, widths))
        return wf_emit_flash_opaque;
    return wf_flash_fits_lanes(target, widths) ? wf_emit_flash_lanes : NULL;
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
    if (weft_dim(in[WF_QUERY], -2) >= WF_FEWEST_QUERIES)
        return wf_flash_way_for(target, widths, attention->attributes.value);
    return attention->op == WF_ATTENTION && wf_max(widths[0], widths[1]) <= WF_WIDEST_HEAD &&
           wf_flash_fits_query(target, widths, weft_dim(in[WF_KEY], -2));
}

/* Which input of the node is operand `i` of the own rows, or of the others. */
static int input_of(const wf_node *node, bool is_own, int i) {
    static const int of_queries[] = {WF_QUERY, WF_UPSTREAM}, of_keys[] = {WF_KEY, WF_VALUE};
    return is_own == (node->op == WF_FLASH_KEYS) ? of_keys[i] : of_queries[i];
}

static wf_flash flash_of(const wf_node *node) {
    const weft_tensor *in = node->inputs;
    return (wf_flash){.batches = node->shape.dims[0],
                      .own = node->shape.dims[1],
                      .others = weft_dim(in[input_of(node, false, 0)], 1),
                      .backward = node->op != WF_FLASH,
                      .owns_keys = node->op == WF_FLASH_KEYS,
                      .is_causal = node->attributes.is_causal,
                      .has_mask = is_given(node, WF_MASK) && !wf_adds_mask(node),
                      .has_bias = is_given(node, WF_MASK) && wf_adds_mask(node),
                      .is_banded = in[WF_MASK]->dtype == WEFT_I32,
                      .has_dropout = is_given(node, WF_DROPOUT),
                      .scale = node->attributes.value,
                      .widths = {(int)weft_dim(in[WF_KEY], -1), (int)weft_dim(in[WF_VALUE], -1)},
                      .sums = {node->op != WF_FLASH, node->op != WF_FLASH_QUERIES}};
}

static wf_position place_in(const wf_node *tensor) {
    return (wf_position){tensor->shape, {"batch", "row", "column"}, WF_VECTOR, 2};
}

static wf_position term_of(const wf_node *tensor, int column) {
    return (wf_position){tensor->shape, {"batch", "row", column ? "1u" : "0u"}, 1};
}

/* A mask or a dropout factor. Rows past the end repeat the last. */
static const char *read_pair(wf_kernel *kernel, const wf_node *node, int input) {
    return wf_read_node(
        kernel, node->inputs[input],
        (wf_position){node->inputs[input]->shape,
                      {"batch", "min(query, sizes.queries - 1)", "min(key, sizes.keys - 1)"},
                      1});
}

static void emit_pairs(wf_kernel *kernel, const wf_node *node, const wf_flash *flash) {
    const char *pair = flash->owns_keys ? "key: u32, query: u32" : "query: u32, key: u32";
    const char *visible =
        node->attributes.is_causal ? "key + sizes.queries <= query + sizes.keys" : "true";
    wf_line(kernel, "fn precedes(%s) -> bool { return %s; }", pair, visible);
    if (flash->is_banded) {
        weft_tensor band = node->inputs[WF_MASK];
        wf_position row = {band->shape, {"batch", "min(query, sizes.queries - 1)", "0u"}, 1};
        wf_line(kernel, "fn in_band(batch: u32, %s) -> bool { return i32(key) >= %s; }", pair,
                wf_read_node(kernel, band, row));
        visible = wf_string(kernel, "(%s) & in_band(batch, %s)", visible,
                            flash->owns_keys ? "key, query" : "query, key");
    } else if (flash->has_mask) {
        visible = wf_string(kernel, "(%s) & %s", visible, read_pair(kernel, node, WF_MASK));
    }
    wf_line(kernel, "fn visible(batch: u32, %s) -> bool { return %s; }", pair, visible);
    if (flash->has_bias)
        wf_line(kernel, "fn bias(batch: u32, %s) -> f32 { return %s; }", pair,
                read_pair(kernel, node, WF_MASK));
    wf_line(kernel, "fn factor(batch: u32, %s) -> f32 { return %s; }\n", pair,
            flash->has_dropout ? read_pair(kernel, node, WF_DROPOUT) : "1");
}

static const char *const operand_names[2][2] = {{"other0", "other1"}, {"own0", "own1"}};

static void emit_halves(wf_kernel *kernel, const wf_node *node, const wf_flash *flash) {
    for (int i = 0; i < 2; i++) {
        for (int is_own = 0; is_own <= (i <= flash->backward); is_own++) {
            const wf_node *tensor = node->inputs[input_of(node, is_own, i)];
            wf_position place = place_in(tensor);
            place.width = WF_HALVES;
            wf_emit_halves(kernel, tensor, operand_names[is_own][i], &place);
        }
    }
}

static void emit_loads(wf_kernel *kernel, const wf_group *group, const wf_flash *flash) {
    const wf_node *node = group->anchor;
    for (int i = 0; i < 2; i++) {
        for (int is_own = 0; is_own <= (i <= flash->backward); is_own++) {
            int input = input_of(node, is_own, i);
            wf_position place = place_in(node->inputs[input]);
            wf_emit_input(kernel, group, input, operand_names[is_own][i], &place);
        }
    }
    if (!flash->backward)
        return;
    const char *terms[3];
    for (int i = 0; i < 3; i++) {
        weft_tensor source = node->inputs[i < 2 ? WF_NORMALIZER : WF_MEAN];
        terms[i] = wf_read_node(kernel, source, term_of(source, i % 2));
    }
    wf_line(kernel, "fn query_terms(batch: u32, row: u32) -> vec3f { return vec3f(%s, %s, %s); }\n",
            terms[0], terms[1], terms[2]);
}

static void emit_stores(wf_kernel *kernel, const wf_group *group, const wf_flash *flash) {
    const wf_node *node = group->anchor;
    wf_position first = place_in(node);
    wf_emit_store(kernel, group, flash->backward ? "store0" : "store1", &first);
    if (node->result_count == 1)
        return;
    const wf_node *result = node->graph->nodes.items[node->id + 1];
    wf_operand second = wf_node_operand(kernel, result);
    if (flash->backward) {
        wf_position position = place_in(result);
        wf_line(kernel, "fn store1(batch: u32, row: u32, column: u32, value: vec4f) {");
        wf_write(kernel, &second, &position, "value");
    } else {
        wf_line(kernel, "fn store_normalizer(batch: u32, row: u32, peak: f32, log_sum: f32) {");
        for (int i = 0; i < 2; i++) {
            wf_position position = term_of(result, i);
            wf_write(kernel, &second, &position, i ? "log_sum" : "peak");
        }
    }
    wf_line(kernel, "}\n");
}

void wf_generate_flash(wf_kernel *kernel, const wf_group *group) {
    const wf_flash flash = flash_of(group->anchor);
    const wf_node *node = group->anchor;
    int64_t queries = weft_dim(node->inputs[WF_QUERY], 1);
    int64_t keys = weft_dim(node->inputs[WF_KEY], 1);
    wf_size_u32(kernel, "queries", queries);
    wf_size_u32(kernel, "keys", keys);
    wf_size_flash(kernel, &flash);
    int columns =
        flash.widths[0] * (1 + flash.sums[0]) + flash.widths[1] * (flash.backward + flash.sums[1]);
    kernel->operations += (node->attributes.is_causal ? 1 : 2) * (double)node->shape.dims[0] *
                          (double)queries * (double)keys * columns;

    emit_loads(kernel, group, &flash);
    emit_pairs(kernel, node, &flash);
    emit_stores(kernel, group, &flash);
    wf_flash_way *way = queries < WF_FEWEST_QUERIES
                            ? wf_emit_flash_query
                            : wf_flash_way_for(kernel->target, flash.widths, flash.scale);
    if (wf_flash_takes_halves(way))
        emit_halves(kernel, node, &flash);
    way(kernel, &flash);
}
