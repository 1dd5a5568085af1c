/* Convolutions of one group on tensor cores, with the channels of a place side by side. Then eight
 * halves of either operand are one load, wherever the window stands.
 *
 *                     rows                 columns                k
 *   conv              images and outputs   output channels        taps and input channels
 *   conv_transposed   images and inputs    input channels         taps and output channels
 *   conv_weights      output channels      taps, input channels   images and outputs
 */
#include <inttypes.h>

#include "kernels/conv/channels_last.wgsl.h"
#include "kernels/conv/phases.h"
#include "kernels/matmul/matmul.h"

typedef struct conv {
    wf_kernel *kernel;
    const wf_node *node;
    wf_product product;
    const char *is_in_k; /* for each load */
} conv;

static wf_product product_of(const wf_node *node) {
    const wf_window *window = node->attributes.window;
    const int64_t *first = node->inputs[0]->shape.dims, *second = node->inputs[1]->shape.dims;
    int64_t outputs = first[0] * wf_volume(window->output), taps = wf_volume(window->kernel);
    wf_product product = {.batches = 1,
                          .m = outputs,
                          .n = second[0],
                          .k = taps * first[2],
                          .parts = node->attributes.parts,
                          .a_has_halves = true,
                          .b_has_halves = true};
    product.a_along_k = product.b_along_k = node->op != WF_CONV_WEIGHTS;
    if (node->op == WF_CONV_WEIGHTS) {
        product.m = first[2];
        product.n = taps * second[2];
        product.k = outputs;
    } else if (node->op == WF_CONV_TRANSPOSED) {
        wf_phases cut = wf_phases_of(window);
        product.batches = wf_volume(window->stride);
        product.m = first[0] * wf_volume(cut.extent);
        product.k = wf_volume(cut.taps) * first[2];
    }
    return product;
}

int64_t wf_channels_last_parts(const wf_target *target, const wf_node *node) {
    wf_product product = product_of(node);
    return wf_choose_parts(target, &product);
}

/* Emits halves_a or halves_b for an input. `locate` defines `outer`, `middle` and `channel` in it,
 * which count only if `inside` holds. */
static void emit_loader(const conv *self, char side, int input, const char *locate,
                        const char *inside) {
    wf_kernel *kernel = self->kernel;
    const wf_node *x = self->node->inputs[input];
    wf_operand operand = wf_node_operand(kernel, x);
    wf_position position = {x->shape, {"outer", "middle", "channel"}, WF_HALVES, 2};
    const char *value = wf_read_halves(kernel, &operand, &position);
    if (!value) {
        position.width = WF_VECTOR;
        const char *low = wf_read(kernel, &operand, &position);
        position.coordinates[2] = "(channel + 4)";
        wf_declare_halves(kernel);
        value = wf_string(kernel, "halves(%s, %s)", low, wf_read(kernel, &operand, &position));
    }
    wf_line(kernel, "fn halves_%c(batch: u32, %s: u32, k: u32) -> vec4u {", side,
            side == 'a' ? "row" : "column");
    wf_emit(kernel, locate);
    wf_line(kernel, "var value = vec4u();");
    wf_emit(kernel, wf_string(kernel, "if (%s) & (%s) & (%s) { value = %s; }\n", inside,
                              self->is_in_k, side == 'a' ? "$has_row" : "$has_column", value));
    wf_emit(kernel, "return value;\n}\n\n");
}

/* Emits `store`. `locate` defines `outer` and `middle` of the result. */
static void emit_store(const conv *self, const wf_group *group, weft_shape shape,
                       const char *locate, const char *inside) {
    wf_kernel *kernel = self->kernel;
    wf_emit_store(kernel, group, "store_result",
                  &(wf_position){shape, {"outer", "middle", "column"}, WF_VECTOR, 2});
    wf_line(kernel, "fn store(slot: u32, row: u32, column: u32, value: vec4f) {");
    wf_emit(kernel, locate);
    wf_emit(kernel, wf_string(kernel,
                              "if (%s) & ($has_row) & ($has_column) "
                              "{ store_result(outer, middle, column, value); }\n"
                              "}\n\n",
                              inside));
}

/* The result is the product itself. */
static void emit_plain_store(const conv *self, const wf_group *group) {
    const wf_product *product = &self->product;
    emit_store(self, group, WEFT_SHAPE(product->parts, product->m, product->n),
               "let outer = slot;\n"
               "let middle = row;\n",
               "true");
}

static void emit_forward(const conv *self, const wf_group *group) {
    wf_define(self->kernel, "site", "row");
    wf_define(self->kernel, "element", "k");
    emit_loader(self, 'a', 0, patch_wgsl, "all(at < $input)");
    emit_loader(self, 'b', 1,
                "let outer = column;\n"
                "let middle = k / $depth;\n"
                "let channel = k % $depth;\n",
                "true");
    emit_plain_store(self, group);
}

static void emit_weights(const conv *self, const wf_group *group) {
    wf_define(self->kernel, "site", "k");
    wf_define(self->kernel, "element", "column");
    emit_loader(self, 'a', 0,
                "let outer = k / sizes.outputs;\n"
                "let middle = k % sizes.outputs;\n"
                "let channel = row;\n",
                "true");
    emit_loader(self, 'b', 1, patch_wgsl, "all(at < $input)");
    emit_plain_store(self, group);
}

#define PHASE_TAP                                                                                  \
    "let phase = phase_of(batch);\n"                                                               \
    "let taps_on = place_in(phase.taps, k / $depth) * $period;\n"                                  \
    "let channel = k % $depth;\n"

static void emit_transposed(conv *self, const wf_group *group) {
    wf_kernel *kernel = self->kernel;
    const wf_node *y = self->node->inputs[0];
    wf_declare_phases(kernel, self->node->attributes.window, y->shape.dims[2]);
    wf_size_u32(kernel, "images", y->shape.dims[0]);
    self->product.narrowing = "end = min(end, k_of(batch));\n";
    self->is_in_k = "k < k_of(batch)";
    emit_loader(self, 'a', 0,
                PHASE_TAP "let outer = row / sizes.phase_inputs;\n"
                          "let place = place_in($phase_extent, row % sizes.phase_inputs);\n"
                          "let at = phase.first_output + place - taps_on * $dilation / $stride;\n"
                          "let middle = index_in($output, at);\n",
                "all(at < $output)");
    emit_loader(self, 'b', 1,
                PHASE_TAP "let outer = column;\n"
                          "let middle = index_in($kernel, phase.first_tap + taps_on);\n",
                "true");
    emit_store(self, group, self->node->shape,
               "let outer = slot / sizes.phases * sizes.images + row / sizes.phase_inputs;\n"
               "let place = place_in($phase_extent, row % sizes.phase_inputs);\n"
               "let at = phase_of(slot).first_input + place * $stride;\n"
               "let middle = index_in($input, at);\n",
               "all(at < $input)");
}

void wf_generate_channels_last(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    const wf_window *window = node->attributes.window;
    conv self = {kernel, node, product_of(node)};
    const wf_product *product = &self.product;
    const wf_tile *tile = wf_tile_for(kernel, product);
    self.is_in_k = product->k % tile->k == 0 ? "true" : "k < sizes.k";
    wf_declare_window(kernel, window);
    wf_define_taps(kernel, window);
    wf_define(kernel, "depth", "%" PRId64, weft_dim(node->inputs[1], 2));
    wf_define(kernel, "has_row", product->m % tile->m == 0 ? "true" : "row < sizes.m");
    wf_define(kernel, "has_column", product->n % tile->n == 0 ? "true" : "column < sizes.n");
    if (node->op == WF_CONV)
        emit_forward(&self, group);
    else if (node->op == WF_CONV_WEIGHTS)
        emit_weights(&self, group);
    else
        emit_transposed(&self, group);

    /* Most phases have less than the whole k. */
    const wf_node *y = node->op == WF_CONV ? node : node->inputs[0];
    int64_t inputs = node->op == WF_CONV_TRANSPOSED ? product->n : weft_dim(node->inputs[1], 2);
    double operations =
        kernel->operations + 2 * (double)(weft_dim(node->inputs[0], 0) * y->shape.dims[1]) *
                                 (double)(y->shape.dims[2] * inputs * wf_volume(window->kernel));
    wf_emit_matmul(kernel, product, tile);
    kernel->operations = operations;
}
