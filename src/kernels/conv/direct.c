/* Depthwise convolutions, pools and their gradients, with no matrix product.
 *
 * A thread has up to four neighbouring results, and takes the kernel one row at a time. The row is
 * unrolled, so an element that several of its results need is loaded once. */
#include <inttypes.h>
#include <math.h>

#include "kernels/conv/window.h"
#include "kernels/elementwise.h"
#include "kernels/reduction_group.h"

enum {
    LONGEST_RUN = 11, /* of taps that are unrolled */
    MOST_TOTALS = 9   /* of weights that one thread sums */
};

typedef struct direct {
    wf_kernel *kernel;
    const wf_node *node;
    const wf_window *window;
    bool backward; /* from outputs to inputs */
    int width, run;
    int64_t loaded[LONGEST_RUN * WF_VECTOR]; /* distances along the row from `at` */
    int loaded_count;
} direct;

/* Backwards, a lane meets a tap only where the stride divides their distance. That is known here if
 * the stride also divides the place of the thread's first lane. */
static bool may_meet(const direct *self, int64_t distance) {
    const wf_window *window = self->window;
    int64_t stride = window->stride[WF_ROW_AXIS];
    if (!self->backward || self->width % stride != 0 || self->run < window->kernel[WF_ROW_AXIS])
        return true;
    return (distance + window->padding[WF_ROW_AXIS]) % stride == 0;
}

/* Loads what one lane meets at one tap of the run, and gives its number; -1 if it meets nothing. */
static int load(direct *self, int lane, int tap) {
    int64_t reach = tap * self->window->dilation[WF_ROW_AXIS];
    int64_t distance =
        self->backward ? lane - reach : lane * self->window->stride[WF_ROW_AXIS] + reach;
    if (!may_meet(self, distance))
        return -1;
    int number = 0;
    while (number < self->loaded_count && self->loaded[number] != distance)
        number++;
    if (number < self->loaded_count)
        return number;
    self->loaded[self->loaded_count++] = distance;
    const char *at = wf_string(self->kernel, "image, source_channel, at %c along_row(%" PRId64 "u)",
                               distance < 0 ? '-' : '+', distance < 0 ? -distance : distance);
    wf_line(self->kernel, "let x%d = source(%s);", number, at);
    if (self->node->op == WF_DILATE_GRADIENT)
        wf_line(self->kernel, "let choice%d = choice_at(%s);", number, at);
    return number;
}

/* Defines $x: for each lane, what it meets at one tap of the run. */
static void define_lanes(direct *self, int tap) {
    wf_kernel *kernel = self->kernel;
    const char *list = "";
    for (int lane = 0; lane < self->width; lane++) {
        int number = load(self, lane, tap);
        const char *value = number < 0 ? "0" : wf_string(kernel, "x%d", number);
        if (number >= 0 && self->node->op == WF_DILATE_GRADIENT)
            value =
                wf_string(kernel, "select(0, %s, choice%d == i32(tap) + %d)", value, number, tap);
        list = wf_string(kernel, "%s%s%s", list, lane > 0 ? ", " : "", value);
    }
    wf_define(kernel, "x", "%s(%s)", wf_value_type(WEFT_F32, self->width), list);
}

static void emit_tap(direct *self, int tap) {
    wf_kernel *kernel = self->kernel;
    const wf_node *node = self->node;
    define_lanes(self, tap);
    wf_define(kernel, "tap", "%d", tap);
    if (node->op == WF_DILATE_GRADIENT) {
        wf_emit(kernel, "total += $x;\n");
    } else if (node->op != WF_DILATE) {
        wf_emit(kernel, "total += $x * weight(weight_row, weight_column, tap + $tap);\n");
    } else {
        wf_emit(kernel, node->inputs[1]
                            ? "let candidate$tap = $x + weight(channel, 0, tap + $tap);\n"
                            : "let candidate$tap = $x;\n");
        /* The first of equal values wins. Bits are compared so that a NaN is chosen too. */
        const char *operands[] = {wf_string(kernel, "candidate%d", tap), "total"};
        wf_line(kernel, "let best%d = %s;", tap,
                wf_elementwise(kernel, WF_MAXIMUM, WEFT_F32, self->width, operands, 2));
        wf_define(kernel, "I", "%s", wf_value_type(WEFT_I32, self->width));
        wf_emit(kernel, "let better$tap = bitcast<$I>(best$tap) != bitcast<$I>(total);\n"
                        "choice = select(choice, $I(i32(tap) + $tap), better$tap);\n"
                        "total = best$tap;\n");
    }
}

/* Gives the value that a result starts from. */
static const char *emit_reads(const direct *self) {
    wf_kernel *kernel = self->kernel;
    const wf_node *node = self->node;
    const char *nothing = node->op == WF_DILATE
                              ? wf_string(kernel, "-%s", wf_size_f32(kernel, "infinity", INFINITY))
                              : "0.0";
    wf_image_side side = self->backward ? WF_READS_SPREAD_OUTPUT : WF_READS_INPUT;
    wf_emit_image_read(kernel, "source", node->inputs[0], side, nothing);
    if (node->op == WF_DILATE_GRADIENT) {
        wf_emit_image_read(kernel, "choice_at", node->inputs[1], side, "-1");
    } else if (node->inputs[1]) {
        wf_operand weight = wf_node_operand(kernel, node->inputs[1]);
        wf_position position = {node->inputs[1]->shape, {"row", "column", "tap"}, 1};
        wf_line(kernel, "fn weight(row: u32, column: u32, tap: u32) -> f32 { return %s; }\n",
                wf_read(kernel, &weight, &position));
    }
    return nothing;
}

static void emit_loops(direct *self) {
    wf_kernel *kernel = self->kernel;
    int64_t groups = self->window->groups;
    int64_t depth = self->node->inputs[0]->shape.dims[1] / groups;
    wf_size_u32(kernel, "depth", depth);
    wf_size_u32(kernel, "group_channels", self->node->shape.dims[1] / groups);
    wf_define(kernel, "run", "%d", self->run);
    wf_emit(kernel, depth > 1 ? "for (var layer = 0u; layer < sizes.depth; layer++) {\n"
                              : "let layer = 0u;\n");
    wf_emit(kernel, "let source_channel = channel / sizes.group_channels * sizes.depth + layer;\n");
    wf_emit(kernel, self->backward ? "let weight_row = source_channel;\n"
                                     "let weight_column = channel % sizes.group_channels;\n"
                                   : "let weight_row = channel;\n"
                                     "let weight_column = layer;\n");
    wf_emit(kernel, "for (var tap = 0u; tap < sizes.taps; tap += $run) {\n");
    if (self->backward)
        wf_emit(kernel, "let at = corner - place_in($kernel, tap) * $dilation;\n"
                        "if at.y % sizes.stride_y != 0 { continue; }\n");
    else
        wf_emit(kernel, "let at = corner + place_in($kernel, tap) * $dilation;\n");
    for (int tap = 0; tap < self->run; tap++)
        emit_tap(self, tap);
    wf_emit(kernel, depth > 1 ? "}\n}\n" : "}\n");
    int64_t meetings = self->backward
                           ? self->node->inputs[0]->count * (self->node->shape.dims[1] / groups)
                           : self->node->count * depth;
    kernel->operations += 2 * (double)meetings * (double)wf_volume(self->window->kernel);
}

void wf_generate_direct(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    const wf_window *window = node->attributes.window;
    bool backward = node->op == WF_CONV_TRANSPOSED || node->op == WF_DILATE_GRADIENT;
    int64_t row = window->kernel[WF_ROW_AXIS];
    direct self = {kernel,
                   node,
                   window,
                   backward,
                   .width = wf_width_for((backward ? window->input : window->output)[WF_ROW_AXIS]),
                   .run = row <= LONGEST_RUN ? (int)row : 1};
    wf_position result = {node->shape, {"image", "channel", "position"}, self.width, 2};
    wf_declare_window(kernel, window);
    const char *nothing = emit_reads(&self);
    wf_emit_store(kernel, group, "store", &result);

    wf_begin_main(kernel, wf_ceil_div(node->count / self.width, WF_THREADS), WF_THREADS);
    wf_size_u32(kernel, "channels", node->shape.dims[1]);
    wf_size_u32(kernel, "positions", node->shape.dims[2]);
    wf_line(kernel, "let element = (group * %d + thread) * %d;", WF_THREADS, self.width);
    wf_line(kernel, "if element >= %s { return; }", wf_size_u32(kernel, "count", node->count));
    wf_emit(kernel, "let position = element % sizes.positions;\n"
                    "let channel = element / sizes.positions % sizes.channels;\n"
                    "let image = element / sizes.positions / sizes.channels;\n");
    wf_emit(kernel, backward ? "let corner = place_in($input, position) + $padding;\n"
                             : "let corner = place_in($output, position) * $stride - $padding;\n");
    wf_line(kernel, "var total = %s(%s);", wf_value_type(WEFT_F32, self.width), nothing);
    if (node->op == WF_DILATE)
        wf_line(kernel, "var choice = %s();", wf_value_type(WEFT_I32, self.width));
    emit_loops(&self);
    wf_line(kernel, "store(image, channel, position, total);");
    if (node->op == WF_DILATE) {
        wf_operand choices = wf_node_operand(kernel, node->graph->nodes.items[node->id + 1]);
        wf_write(kernel, &choices, &result, "choice");
    }
    wf_line(kernel, "}");
}

/* ---- The gradient of the weights: a reduction group sums a few neighbouring taps over all
 * outputs. ---- */

static int totals_of(const wf_node *node) {
    int totals = MOST_TOTALS;
    while (node->shape.dims[2] % totals != 0)
        totals--;
    return totals;
}

static int64_t terms_of(const wf_node *node) {
    return node->inputs[0]->shape.dims[0] * node->inputs[0]->shape.dims[2];
}

int64_t wf_direct_weights_parts(const wf_target *target, const wf_node *node) {
    weft_shape rows = WEFT_SHAPE(node->count / totals_of(node), terms_of(node), 1);
    return wf_min(wf_reduce_parts(target, &rows), target->max_binding_bytes / wf_bytes_of(node));
}

static void emit_weight_sums(wf_kernel *kernel, const wf_node *node, wf_reduction_group reducers,
                             int totals) {
    const wf_node *y = node->inputs[0];
    wf_operand upstream = wf_node_operand(kernel, y);
    for (int i = 0; i < totals; i++) {
        wf_define(kernel, "i", "%d", i);
        wf_emit(kernel, "let reach$i = place_in($kernel, first % sizes.taps + $i) * $dilation;\n"
                        "var own$i = 0.0;\n");
    }
    wf_line(kernel, "for (var k = begin + lane; k < end; k += %d) {", reducers.lanes);
    wf_emit(kernel, "let image = k / sizes.outputs;\n"
                    "let position = k % sizes.outputs;\n"
                    "let corner = place_in($output, position) * $stride - $padding;\n");
    wf_line(kernel, "let y = %s;",
            wf_read(kernel, &upstream, &(wf_position){y->shape, {"image", "row", "position"}, 1}));
    for (int i = 0; i < totals; i++)
        wf_line(kernel, "own%d += y * source(image, channel, corner + reach%d);", i, i);
    wf_line(kernel, "}");
}

void wf_generate_direct_weights(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    const wf_reduction sum = {WF_COMBINE_SUM, WEFT_F32, 1};
    int totals = totals_of(node);
    int64_t slots = node->count / totals;
    int64_t share = wf_ceil_div(terms_of(node), node->attributes.parts);
    int64_t rows = node->inputs[0]->shape.dims[1];
    wf_reduction_group reducers = wf_row_reducers(kernel->target, slots, share);
    wf_declare_window(kernel, node->attributes.window);
    wf_emit_image_read(kernel, "source", node->inputs[1], WF_READS_INPUT, "0.0");
    wf_emit_store(kernel, group, "store", &(wf_position){WEFT_SHAPE(node->count), {"element"}, 1});
    wf_declare_reducers(kernel, reducers, sum);
    kernel->operations += 2 * (double)node->count * (double)share;

    int reduction_groups = reducers.threads / reducers.lanes;
    wf_begin_main(kernel, wf_ceil_div(slots, reduction_groups), reducers.threads);
    wf_size_u32(kernel, "depth", node->shape.dims[1]);
    wf_size_u32(kernel, "rows", rows);
    wf_size_u32(kernel, "group_rows", rows / node->attributes.window->groups);
    wf_size_u32(kernel, "share", share);
    wf_size_u32(kernel, "terms", terms_of(node));
    wf_line(kernel, "let lane = thread %% %d;", reducers.lanes);
    wf_line(kernel, "let slot = group * %d + thread / %d;", reduction_groups, reducers.lanes);
    wf_line(kernel, "let first = min(slot, %s - 1) * %d;", wf_size_u32(kernel, "slots", slots),
            totals);
    wf_emit(kernel, "let pair = first / sizes.taps;\n"
                    "let row = pair / sizes.depth % sizes.rows;\n"
                    "let channel = row / sizes.group_rows * sizes.depth + pair % sizes.depth;\n"
                    "let begin = pair / sizes.depth / sizes.rows * sizes.share;\n"
                    "let end = min(begin + sizes.share, sizes.terms);\n");
    emit_weight_sums(kernel, node, reducers, totals);
    for (int i = 0; i < totals; i++)
        wf_line(kernel, "let total%d = %s;", i,
                wf_group_total(kernel, reducers, sum, wf_string(kernel, "own%d", i)));
    wf_line(kernel, "if lane == 0 && slot < sizes.slots {");
    for (int i = 0; i < totals; i++)
        wf_line(kernel, "store(first + %d, total%d);", i, i);
    wf_emit(kernel, "}\n}\n");
}
