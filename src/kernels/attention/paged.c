/* How kernels reach a paged KV cache, and flash attention on it. There a batch is a head, the own
 * rows are a chunk's, and the others are the positions of its whole text. */
#include "kernels/attention/paged.h"

#include "kernels/attention/flash.h"
#include "kernels/attention/paged.wgsl.h"

static wf_position place_in_pool(const wf_node *attention, int width) {
    return (wf_position){attention->inputs[WF_PAGED_POOL]->shape, {"slot", "column"}, width, 1};
}

void wf_emit_pool(wf_kernel *kernel, const wf_node *attention) {
    const wf_node *pool = attention->inputs[WF_PAGED_POOL];
    const wf_node *tables = attention->inputs[WF_PAGED_TABLES];
    int64_t key_heads = wf_key_heads(attention);
    const char *sequence = tables->shape.dims[0] > 1 ? "row" : "0u";
    wf_size_u32(kernel, "entries", tables->shape.dims[1]);
    wf_size_u32(kernel, "pages", pool->shape.dims[0] / WF_PAGE_SLOTS);
    wf_size_u32(kernel, "key_heads", key_heads);
    wf_size_u32(kernel, "sharing", weft_dim(attention->inputs[WF_PAGED_QUERY], 1) / key_heads);
    wf_define(kernel, "page_slots", "%d", WF_PAGE_SLOTS);
    wf_define(kernel, "entry", "%s",
              wf_read_node(kernel, tables, (wf_position){tables->shape, {sequence, "entry"}, 1}));
    wf_define(kernel, "pooled", "%s",
              wf_read_node(kernel, pool, place_in_pool(attention, WF_VECTOR)));
    wf_emit(kernel, pool_wgsl);
}

/* ---- Flash attention ---- */

static wf_flash flash_of(const wf_node *attention) {
    const wf_paged_options *options = attention->attributes.paged;
    const int64_t *dims = attention->inputs[WF_PAGED_QUERY]->shape.dims;
    return (wf_flash){.batches = dims[1],
                      .own = dims[0],
                      .others = weft_dim(attention->inputs[WF_PAGED_TABLES], 1) * WF_PAGE_SLOTS,
                      .is_causal = true,
                      .is_paged = true,
                      .has_window = options->window > 0,
                      .has_cap = options->cap > 0,
                      .scale = options->scale,
                      .widths = {(int)dims[2], (int)dims[2]},
                      .sums = {false, true}};
}

bool wf_suits_paged_flash(const wf_target *target, const wf_node *attention) {
    const wf_flash flash = flash_of(attention);
    return weft_dim(attention->inputs[WF_PAGED_TABLES], 0) == 1 && flash.own >= WF_FEWEST_QUERIES &&
           wf_flash_way_for(target, flash.widths, flash.scale);
}

static void emit_text(wf_kernel *kernel, const wf_node *node, const wf_flash *flash) {
    const wf_paged_options *options = node->attributes.paged;
    const wf_node *positions = node->inputs[WF_PAGED_POSITIONS];
    wf_define(kernel, "first", "%s",
              wf_read_node(kernel, positions, (wf_position){positions->shape, {"0u"}, 1}));
    wf_define(kernel, "last", "%s",
              wf_read_node(kernel, node->inputs[WF_PAGED_LAST_POSITION],
                           (wf_position){WEFT_SHAPE(1), {"0u"}, 1}));
    wf_define(kernel, "first_seen", "%s",
              flash->has_window ? "max(position_of(query) + 1, sizes.window) - sizes.window" : "0");
    if (flash->has_window)
        wf_size_u32(kernel, "window", options->window);
    if (flash->has_cap)
        wf_size_f32(kernel, "cap", options->cap);
    wf_emit(kernel, text_wgsl);
}

static void emit_others(wf_kernel *kernel, const char *suffix, const char *type) {
    wf_define(kernel, "suffix", "%s", suffix);
    wf_define(kernel, "type", "%s", type);
    for (int i = 0; i < 2; i++) {
        wf_define(kernel, "i", "%d", i);
        wf_emit(kernel, other_wgsl);
    }
}

static void emit_halves(wf_kernel *kernel, const wf_node *node) {
    wf_position place = {node->shape, {"row", "head", "column"}, WF_HALVES, 2};
    wf_emit_halves(kernel, node->inputs[WF_PAGED_QUERY], "query", &place);
    place = place_in_pool(node, WF_HALVES);
    wf_emit_halves(kernel, node->inputs[WF_PAGED_POOL], "pooled", &place);
    emit_others(kernel, "_halves", "vec4u");
    wf_emit(kernel, "fn own0_halves(batch: u32, row: u32, column: u32) -> vec4u {\n"
                    "    return query_halves(row, batch, column);\n"
                    "}\n"
                    "\n");
}

void wf_generate_paged_flash(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    const wf_flash flash = flash_of(node);
    wf_flash_way *way = wf_flash_way_for(kernel->target, flash.widths, flash.scale);
    wf_size_flash(kernel, &flash);
    kernel->operations += 2 * (double)node->count * (double)flash.own; /* with no earlier text */

    const wf_position place = {node->shape, {"row", "head", "column"}, WF_VECTOR, 2};
    wf_emit_pool(kernel, node);
    emit_text(kernel, node, &flash);
    wf_emit_input(kernel, group, WF_PAGED_QUERY, "query", &place);
    wf_emit_store(kernel, group, "store", &place);
    wf_emit(kernel, own_wgsl);
    wf_define(kernel, "head_width", "%d", flash.widths[0]);
    if (wf_flash_takes_halves(way))
        emit_halves(kernel, node);
    else
        emit_others(kernel, "", "vec4f");
    way(kernel, &flash);
}
