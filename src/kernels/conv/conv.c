/* Convolutions as matrix products whose operands are gathered as they are loaded. For each group:
 *
 *                     rows              columns                 k
 *   conv              output channels   images and outputs      input channels and taps
 *   conv_weights      output channels   input channels, taps    images and outputs
 *   conv_transposed   input channels    images and inputs       taps and output channels
 */
#include "kernels/conv/phases.h"
#include "kernels/conv/window.h"
#include "kernels/matmul/matmul.h"

enum {
    FEWEST_ROWS = 4 /* that are worth a tile */
};

typedef struct conv {
    wf_kernel *kernel;
    const wf_node *node;
    const wf_window *window;
    wf_product product;
    const char *k_end;
    bool ragged; /* the last step may pass k_end */
} conv;

/* How one of load_a and load_b is made: from statements that set `value`, of the given width. */
typedef struct loader {
    char side;
    bool along_k;
    int width;
    const char *statements;
} loader;

/* The shape of the weights, which an op reads or gives. */
static weft_shape weights_of(const wf_node *node) {
    if (node->op != WF_CONV_WEIGHTS)
        return node->inputs[1]->shape;
    return WEFT_SHAPE(node->inputs[0]->shape.dims[1], node->shape.dims[1], node->shape.dims[2]);
}

static bool is_direct(const wf_node *node) {
    const wf_window *window = node->attributes.window;
    weft_shape weights = weights_of(node);
    int64_t outputs = weights.dims[0] / window->groups;
    if (node->op != WF_CONV_TRANSPOSED)
        return outputs < FEWEST_ROWS || (weights.dims[1] == 1 && window->groups > 1);
    for (int axis = 0; axis < WF_WINDOW_RANK; axis++)
        if (window->stride[axis] > window->input[axis] ||
            window->stride[axis] * window->dilation[axis] > INT32_MAX)
            return true;
    return weights.dims[1] < FEWEST_ROWS;
}

static wf_product product_of(const wf_node *node) {
    const wf_window *window = node->attributes.window;
    weft_shape weights = weights_of(node);
    int64_t images = node->inputs[0]->shape.dims[0];
    int64_t outputs = weights.dims[0] / window->groups;
    int64_t patch = weights.dims[1] * weights.dims[2];
    int64_t places = images * wf_volume(window->output);
    wf_product product = {.batches = window->groups, .m = outputs, .parts = node->attributes.parts};
    product.n = node->op == WF_CONV ? places : patch;
    product.k = node->op == WF_CONV ? patch : places;
    if (node->op == WF_CONV_TRANSPOSED) {
        wf_phases cut = wf_phases_of(window);
        product.batches *= wf_volume(window->stride);
        product.m = weights.dims[1];
        product.n = images * wf_volume(cut.extent);
        product.k = wf_volume(cut.taps) * outputs;
    }
    return product;
}

int64_t wf_conv_parts(const wf_target *target, const wf_node *node) {
    if (node->attributes.has_channels_last)
        return wf_channels_last_parts(target, node);
    if (wf_choose_block(target, node).channels)
        return 1;
    if (is_direct(node))
        return node->op == WF_CONV_WEIGHTS ? wf_direct_weights_parts(target, node) : 1;
    wf_product product = product_of(node);
    return wf_choose_parts(target, &product);
}

/* Coordinates are clamped, so no read leaves its operand. */
static void emit_loader(const conv *self, loader load) {
    wf_kernel *kernel = self->kernel;
    wf_define(kernel, "side", "%c", load.side);
    wf_define(kernel, "other", "%s", load.side == 'a' ? "row" : "column");
    wf_define(kernel, "last", "sizes.%c - %d", load.side == 'a' ? 'm' : 'n',
              load.along_k ? 1 : load.width);
    wf_define(kernel, "T", "%s", wf_value_type(WEFT_F32, load.width));
    wf_define(kernel, "name", "%s_%c", load.width > 1 ? "load" : "element", load.side);
    wf_emit(kernel, "fn $name(batch: u32, wanted: u32, wanted_k: u32) -> $T {\n"
                    "let $other = min(wanted, $last);\n");
    if (self->ragged)
        wf_line(kernel, "let present = wanted_k < %s;", self->k_end);
    wf_line(kernel, "let k = %s;", self->ragged ? "select(0, wanted_k, present)" : "wanted_k");
    wf_emit(kernel, load.statements);
    wf_emit(kernel, self->ragged ? "return select($T(), value, present);\n" : "return value;\n");
    wf_line(kernel, "}\n");
    if (load.width > 1)
        return;
    wf_emit(kernel, "fn load_$side(batch: u32, $other: u32, k: u32) -> vec4f {\n");
    for (int lane = 0; lane < WF_VECTOR; lane++)
        wf_emit(kernel, wf_string(kernel, "let v%d = $name(batch, $other + %d, k + %d);\n", lane,
                                  load.along_k ? 0 : lane, load.along_k ? lane : 0));
    wf_emit(kernel, "return vec4f(v0, v1, v2, v3);\n}\n\n");
}

/* The statements `before`, and then one that reads `value` from a position in `x`. */
static const char *then_read(wf_kernel *kernel, const char *before, const wf_node *x,
                             wf_position position) {
    return wf_string(kernel, "%slet value = %s;\n", before, wf_read_node(kernel, x, position));
}

/* Likewise from source() at `at`, with a vector's lanes `step` apart along the row. */
static const char *then_gather(wf_kernel *kernel, const char *before, int width, const char *step) {
    const char *lanes = "source(image, channel, at)";
    for (int lane = 1; lane < width; lane++)
        lanes = wf_string(kernel, "%s,\nsource(image, channel, at + along_row(%d * %s))", lanes,
                          lane, step);
    return wf_string(kernel, "%slet value = %s(%s);\n", before, wf_value_type(WEFT_F32, width),
                     lanes);
}

/* load_b for the patches of x, whose vectors run over neighbouring outputs. */
static void emit_patches(conv *self, const wf_node *x, bool outputs_along_k) {
    wf_kernel *kernel = self->kernel;
    int width = wf_width_for(self->window->output[WF_ROW_AXIS]);
    wf_size_u32(kernel, "depth", x->shape.dims[1] / self->window->groups);
    wf_define(kernel, "site", "%s", outputs_along_k ? "k" : "column");
    wf_define(kernel, "element", "%s", outputs_along_k ? "column" : "k");
    const char *statements = "let image = $site / sizes.outputs;\n"
                             "let position = $site % sizes.outputs;\n";
    if (wf_is_pointwise(self->window)) {
        statements =
            wf_string(kernel, "%slet channel = batch * sizes.depth + $element;\n", statements);
        statements = then_read(kernel, statements, x,
                               (wf_position){x->shape, {"image", "channel", "position"}, width, 2});
    } else {
        wf_emit_image_read(kernel, "source", x, WF_READS_INPUT, "0.0");
        wf_define_taps(kernel, self->window);
        statements = wf_string(kernel, "%s%s", statements,
                               "let channel = batch * sizes.depth + $element / $taps;\n"
                               "let tap = place_in($kernel, $element % $taps);\n"
                               "let corner = place_in($output, position) * $stride - $padding;\n"
                               "let at = corner + tap * $dilation;\n");
        statements = then_gather(kernel, statements, width, "sizes.stride_x");
    }
    self->product.b_along_k = outputs_along_k;
    emit_loader(self, (loader){'b', outputs_along_k, width, statements});
}

/* Emits `store`, whose statements call store_result. */
static void emit_store(const conv *self, const wf_group *group, weft_shape shape, int width,
                       const char *statements) {
    wf_kernel *kernel = self->kernel;
    wf_emit_store(kernel, group, "store_result",
                  &(wf_position){shape, {"outer", "middle", "inner"}, width, 2});
    wf_size_u32(kernel, "batches", self->product.batches);
    wf_size_u32(kernel, "images", self->node->inputs[0]->shape.dims[0]);
    wf_line(kernel, "fn store_inside(slot: u32, row: u32, column: u32, value: %s) {",
            wf_value_type(WEFT_F32, width));
    wf_emit(kernel, statements);
    wf_line(kernel, "}\n");
    wf_emit_matmul_store(kernel, width);
}

/* Outside the check of the bounds, the divisions are shared by all rows of a thread. */
static void emit_forward_store(const conv *self, const wf_group *group) {
    wf_kernel *kernel = self->kernel;
    const weft_shape *shape = &self->node->shape;
    if (shape->dims[2] % WF_VECTOR != 0) {
        emit_store(self, group, *shape, 1,
                   "let image = slot / sizes.batches * sizes.images + column / sizes.outputs;\n"
                   "let channel = slot % sizes.batches * sizes.m + row;\n"
                   "store_result(image, channel, column % sizes.outputs, value);\n");
        return;
    }
    wf_emit_store(kernel, group, "store_result",
                  &(wf_position){*shape, {"outer", "middle", "inner"}, WF_VECTOR, 2});
    wf_size_u32(kernel, "images", self->node->inputs[0]->shape.dims[0]);
    wf_define(kernel, "groups", "%s",
              self->product.batches > 1 ? wf_size_u32(kernel, "batches", self->product.batches)
                                        : "1");
    wf_emit(
        kernel,
        "fn store(slot: u32, row: u32, column: u32, value: vec4f) {\n"
        "let image = slot / $groups * sizes.images + column / sizes.outputs;\n"
        "let channel = slot % $groups * sizes.m + row;\n"
        "let position = column % sizes.outputs;\n"
        "if row < sizes.m && column < sizes.n { store_result(image, channel, position, value); }\n"
        "}\n\n");
}

static void emit_forward(conv *self, const wf_group *group) {
    const wf_product *product = &self->product;
    const wf_node *weight = self->node->inputs[1];
    weft_shape shape = WEFT_SHAPE(product->batches, product->m, product->k);
    bool along_k =
        weight->op != WF_VIEW || wf_stride_along(weight->attributes.view, &shape, 1) != 1;
    int axis = along_k ? 2 : 1;
    wf_position at = {shape, {"batch", "row", "k"}, wf_width_for(shape.dims[axis]), axis};
    self->product.a_along_k = along_k;
    emit_loader(self, (loader){'a', along_k, at.width, then_read(self->kernel, "", weight, at)});
    emit_patches(self, self->node->inputs[0], false);
    emit_forward_store(self, group);
}

static void emit_weights(conv *self, const wf_group *group) {
    const wf_product *product = &self->product;
    const wf_node *y = self->node->inputs[0];
    wf_position at = {
        y->shape, {"image", "channel", "position"}, wf_width_for(y->shape.dims[2]), 2};
    const char *locate = "let image = k / sizes.outputs;\n"
                         "let channel = batch * sizes.m + row;\n"
                         "let position = k % sizes.outputs;\n";
    self->product.a_along_k = true;
    emit_loader(self, (loader){'a', true, at.width, then_read(self->kernel, locate, y, at)});
    emit_patches(self, self->node->inputs[1], true);
    emit_store(self, group, WEFT_SHAPE(product->parts * product->batches, product->m, product->n),
               wf_width_for(product->n), "store_result(slot, row, column, value);\n");
}

static void emit_transposed(conv *self, const wf_group *group, const wf_tile *tile) {
    wf_kernel *kernel = self->kernel;
    const wf_node *weight = self->node->inputs[1];
    wf_phases cut = wf_phases_of(self->window);
    int64_t depth = weight->shape.dims[0] / self->window->groups;
    wf_declare_phases(kernel, self->window, depth);
    self->k_end = "k_of(batch)";
    self->product.narrowing = "end = min(end, k_of(batch));\n";
    self->ragged = depth % tile->k != 0;

    const char *common = "let phase = phase_of(batch);\n"
                         "let channel = batch / sizes.phases * sizes.depth + k % sizes.depth;\n"
                         "let taps_on = place_in(phase.taps, k / sizes.depth) * $period;\n";
    wf_position at = {weight->shape, {"channel", "row", "tap"}, wf_width_for(self->product.m), 1};
    const char *statements =
        wf_string(kernel, "%slet tap = index_in($kernel, phase.first_tap + taps_on);\n", common);
    emit_loader(self, (loader){'a', false, at.width, then_read(kernel, statements, weight, at)});

    int width = wf_width_for(cut.extent[WF_ROW_AXIS]);
    wf_emit_image_read(kernel, "source", self->node->inputs[0], WF_READS_OUTPUT, "0.0");
    statements =
        wf_string(kernel, "%s%s", common,
                  "let image = column / sizes.phase_inputs;\n"
                  "let place = place_in($phase_extent, column % sizes.phase_inputs);\n"
                  "let at = phase.first_output + place - taps_on * $dilation / $stride;\n");
    emit_loader(self, (loader){'b', false, width, then_gather(kernel, statements, width, "1u")});
    emit_store(
        self, group, self->node->shape, 1,
        "let batch = slot % sizes.batches;\n"
        "let image = slot / sizes.batches * sizes.images + column / sizes.phase_inputs;\n"
        "let channel = batch / sizes.phases * sizes.m + row;\n"
        "let place = place_in($phase_extent, column % sizes.phase_inputs);\n"
        "let at = phase_of(batch).first_input + place * $stride;\n"
        "if all(at < $input) { store_result(image, channel, index_in($input, at), value); }\n");
}

void wf_generate_conv(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    if (node->attributes.has_channels_last) {
        wf_generate_channels_last(kernel, group);
        return;
    }
    wf_block block = wf_choose_block(kernel->target, node);
    if (block.channels && node->attributes.parts == 1) {
        wf_generate_blocked(kernel, group, block);
        return;
    }
    if (is_direct(node)) {
        (node->op == WF_CONV_WEIGHTS ? wf_generate_direct_weights : wf_generate_direct)(kernel,
                                                                                        group);
        return;
    }
    conv self = {kernel, node, node->attributes.window, product_of(node), "sizes.k"};
    const wf_tile *tile = wf_tile_for(kernel, &self.product);
    self.ragged = self.product.k % tile->k != 0;
    wf_declare_window(kernel, self.window);
    if (node->op == WF_CONV)
        emit_forward(&self, group);
    else if (node->op == WF_CONV_WEIGHTS)
        emit_weights(&self, group);
    else
        emit_transposed(&self, group, tile);

    /* Most phases have less than the whole k. */
    weft_shape weights = weights_of(node);
    double operations = kernel->operations + 2 * (double)weft_shape_count(weights) *
                                                 (double)(node->inputs[0]->shape.dims[0] *
                                                          wf_volume(self.window->output));
    wf_emit_matmul(kernel, &self.product, tile);
    kernel->operations = operations;
}
