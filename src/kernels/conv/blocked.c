/* Convolutions that would not fill a matmul's tiles: depthwise ones, and those with few channels.
 *
 * A thread keeps a block of results in registers: four columns, by some rows or by some channels.
 * The window is unrolled, so each element under the block is loaded once, in whole vectors where
 * the rows allow, and no index is divided in the loop. */
#include "kernels/conv/window.h"
#include "kernels/reduction_group.h"

enum {
    THREADS = 128,
    WARP = 32, /* neighbouring threads that take the same channels, and so load the same weights */
    LONGEST_SPAN = 11,
    LONGEST_STRIDE = 4,
    MOST_TAPS = 49,
    ROWS_ON_A_GPU = 2,
    ROWS_ON_A_CPU = 4,
    BLOCK_CHANNELS = 2 * WF_VECTOR,
    /* The next five say when a dense convolution is faster here than in a matmul's tiles. Threads
     * wait for each weight, which only short sums and many threads hide. */
    MOST_DENSE_TAPS = 9,
    MOST_TERMS = 96,
    MOST_CHANNELS = 48,
    MOST_POINTWISE_CHANNELS = 8,
    FEWEST_RESULTS = 2, /* for each thread that the device can run */
    /* Of a row under the block, counted from the last whole vector before it. */
    MOST_COLUMNS = 2 * WF_VECTOR + (WF_VECTOR - 1) * LONGEST_STRIDE + LONGEST_SPAN
};

typedef struct blocked {
    wf_kernel *kernel;
    const wf_node *node;
    const wf_window *window;
    wf_block block;
    int load_width;
    int lead; /* how far before the thread's first window its first load starts */
} blocked;

static int span_of(const wf_window *window, int axis) {
    return (int)((window->kernel[axis] - 1) * window->dilation[axis] + 1);
}

static bool can_unroll(const wf_window *window) {
    if (wf_has_depth(window) || wf_volume(window->kernel) > MOST_TAPS)
        return false;
    for (int axis = 1; axis < WF_WINDOW_RANK; axis++)
        if (window->stride[axis] > LONGEST_STRIDE || window->dilation[axis] > LONGEST_SPAN ||
            span_of(window, axis) > LONGEST_SPAN)
            return false;
    return true;
}

/* On a CPU each load is dear. A GPU does better with more threads and less code. */
static wf_block depthwise_block(const wf_target *target, const wf_window *window) {
    int64_t most = target->device_class == WF_CLASS_CPU ? ROWS_ON_A_CPU : ROWS_ON_A_GPU;
    return (wf_block){1, (int)wf_min(window->output[1], most)};
}

wf_block wf_choose_block(const wf_target *target, const wf_node *node) {
    const wf_window *window = node->attributes.window;
    if (node->op != WF_CONV || node->count == 0 || !can_unroll(window))
        return (wf_block){0};
    int64_t depth = node->inputs[1]->shape.dims[1];
    int64_t channels = node->shape.dims[1] / window->groups;
    int64_t taps = wf_volume(window->kernel);
    if (depth == 1 && channels == 1)
        return depthwise_block(target, window);
    if (channels % WF_VECTOR != 0 || taps > MOST_DENSE_TAPS || depth * taps > MOST_TERMS ||
        channels > (taps > 1 ? MOST_CHANNELS : MOST_POINTWISE_CHANNELS) ||
        node->count < FEWEST_RESULTS * wf_busy_threads(target))
        return (wf_block){0};
    return (wf_block){channels % BLOCK_CHANNELS == 0 ? BLOCK_CHANNELS : WF_VECTOR, 1};
}

static void emit_reads(const blocked *self) {
    wf_kernel *kernel = self->kernel;
    const wf_node *x = self->node->inputs[0];
    const wf_node *weight = self->node->inputs[1];
    wf_position at = {x->shape, {"image", "channel", "position"}, self->load_width, 2};
    wf_define(kernel, "read", "%s", wf_read_node(kernel, x, at));
    wf_define(kernel, "T", "%s", wf_value_type(WEFT_F32, self->load_width));
    wf_emit(kernel, "fn source(image: u32, channel: u32, y: u32, x: u32) -> $T {\n"
                    "let position = y * sizes.input_x + x;\n"
                    "var value = $T();\n"
                    "if y < sizes.input_y && x < sizes.input_x { value = $read; }\n"
                    "return value;\n"
                    "}\n\n");
    at = (wf_position){
        weight->shape, {"channel", "layer", "tap"}, wf_width_for(self->block.channels)};
    wf_line(kernel, "fn weight(channel: u32, layer: u32, tap: u32) -> %s { return %s; }\n",
            wf_value_type(WEFT_F32, at.width), wf_read_node(kernel, weight, at));
}

/* Emits `store`, which takes four columns and ignores those outside. */
static void emit_store(const blocked *self, const wf_group *group) {
    wf_kernel *kernel = self->kernel;
    int width = wf_width_for(self->window->output[WF_ROW_AXIS]);
    wf_emit_store(kernel, group, "store_inside",
                  &(wf_position){self->node->shape, {"image", "channel", "position"}, width, 2});
    wf_emit(kernel, "fn store(image: u32, channel: u32, y: u32, x: u32, value: vec4f) {\n"
                    "let position = y * sizes.output_x + x;\n");
    wf_emit(kernel,
            width == WF_VECTOR
                ? "if y < sizes.output_y { store_inside(image, channel, position, value); }\n"
                : "for (var i = 0u; i < 4 && y < sizes.output_y && x + i < sizes.output_x; "
                  "i++) {\n"
                  "store_inside(image, channel, position + i, value[i]);\n"
                  "}\n");
    wf_line(kernel, "}\n");
}

/* What the four columns meet in one row of the input at one tap. It loads what is new of that. */
static const char *lanes_of(const blocked *self, int input_row, int tap, bool *loaded) {
    wf_kernel *kernel = self->kernel;
    const char *lanes = "";
    for (int lane = 0; lane < WF_VECTOR; lane++) {
        int column = self->lead + (int)(lane * self->window->stride[WF_ROW_AXIS] +
                                        tap * self->window->dilation[WF_ROW_AXIS]);
        int first = column - column % self->load_width;
        if (!loaded[first])
            wf_line(kernel, "let x%d_%d = source(image, source_channel, top + %d, left + %d);",
                    input_row, first, input_row, first);
        loaded[first] = true;
        lanes = wf_string(kernel, "%s%sx%d_%d%s", lanes, lane > 0 ? ", " : "", input_row, first,
                          self->load_width > 1 ? wf_string(kernel, "[%d]", column - first) : "");
    }
    return wf_string(kernel, "vec4f(%s)", lanes);
}

/* The block's first row is the first to meet each tap, and loads its weights. */
static void emit_tap(const blocked *self, int row, int tap, const char *lanes) {
    wf_kernel *kernel = self->kernel;
    int width = wf_width_for(self->block.channels);
    wf_line(kernel, "let met%d_%d = %s;", row, tap, lanes);
    for (int channel = 0; channel < self->block.channels; channel++) {
        int first = channel - channel % width;
        if (row == 0 && channel == first)
            wf_line(kernel, "let w%d_%d = weight(channel + %d, layer, %d);", tap, first, first,
                    tap);
        wf_line(kernel, "c%d_%d = fma(met%d_%d, vec4f(w%d_%d%s), c%d_%d);", channel, row, row, tap,
                tap, first, width > 1 ? wf_string(kernel, "[%d]", channel - first) : "", channel,
                row);
    }
}

/* Adds one input channel to the block, a row of the input at a time. */
static void emit_layer(const blocked *self) {
    const wf_window *window = self->window;
    int stride = (int)window->stride[1];
    int dilation = (int)window->dilation[1];
    int across = (int)window->kernel[WF_ROW_AXIS];
    int span = span_of(window, 1);
    wf_line(self->kernel, "let source_channel = first_source + layer;");
    for (int input_row = 0; input_row < (self->block.rows - 1) * stride + span; input_row++) {
        bool loaded[MOST_COLUMNS] = {0};
        for (int row = 0; row < self->block.rows; row++) {
            int reach = input_row - row * stride;
            bool meets = reach >= 0 && reach < span && reach % dilation == 0;
            for (int tap = 0; tap < across && meets; tap++)
                emit_tap(self, row, reach / dilation * across + tap,
                         lanes_of(self, input_row, tap, loaded));
        }
    }
}

static void emit_sums(const blocked *self) {
    wf_kernel *kernel = self->kernel;
    int64_t depth = self->node->inputs[1]->shape.dims[1];
    if (self->block.channels == 1) {
        wf_emit(kernel, "let first_source = channel;\n"
                        "let layer = 0u;\n");
        emit_layer(self);
        return;
    }
    wf_line(kernel, "let first_source = channel / %s * %s;",
            wf_size_u32(kernel, "group_channels", self->node->shape.dims[1] / self->window->groups),
            wf_size_u32(kernel, "depth", depth));
    wf_line(kernel, "for (var layer = 0u; layer < sizes.depth; layer++) {");
    emit_layer(self);
    wf_line(kernel, "}");
}

/* Opens main(), and defines the image and the first channel, y and x of the thread's block. A spot
 * is the place of a block in a plane. Blocks that read the same input are in neighbouring warps. */
static void emit_place(const blocked *self) {
    wf_kernel *kernel = self->kernel;
    const int64_t *dims = self->node->shape.dims;
    int64_t across = wf_ceil_div(self->window->output[WF_ROW_AXIS], WF_VECTOR);
    int64_t down = wf_ceil_div(self->window->output[1], self->block.rows);
    bool depthwise = self->block.channels == 1;
    int64_t spots = across * down * dims[0] * (depthwise ? dims[1] : 1);
    int64_t blocks = depthwise ? 1 : dims[1] / self->block.channels;
    wf_begin_main(kernel, wf_ceil_div(wf_round_up(spots, WARP) * blocks, THREADS), THREADS);
    wf_size_u32(kernel, "across", across);
    wf_size_u32(kernel, "down", down);
    if (depthwise) {
        wf_line(kernel, "let spot = group * %d + thread;", THREADS);
    } else {
        wf_line(kernel, "let warp = group * %d + thread / %d;", THREADS / WARP, WARP);
        wf_line(kernel, "let spot = warp / %s * %d + thread %% %d;",
                wf_size_u32(kernel, "blocks", blocks), WARP, WARP);
    }
    wf_line(kernel, "if spot >= %s { return; }", wf_size_u32(kernel, "spots", spots));
    wf_line(kernel, "let x = spot %% sizes.across * 4;");
    wf_line(kernel, "let y = spot / sizes.across %% sizes.down * %d;", self->block.rows);
    wf_line(kernel, "let plane = spot / sizes.across / sizes.down;");
    if (depthwise) {
        wf_line(kernel, "let image = plane / %s;", wf_size_u32(kernel, "channels", dims[1]));
        wf_line(kernel, "let channel = plane %% sizes.channels;");
    } else {
        wf_line(kernel, "let image = plane;");
        wf_line(kernel, "let channel = warp %% sizes.blocks * %d;", self->block.channels);
    }
}

void wf_generate_blocked(wf_kernel *kernel, const wf_group *group, wf_block block) {
    const wf_node *node = group->anchor;
    const wf_window *window = node->attributes.window;
    blocked self = {kernel, node, window, block, wf_width_for(window->input[WF_ROW_AXIS])};
    int64_t padding = window->padding[WF_ROW_AXIS];
    self.lead = (int)((self.load_width - padding % self.load_width) % self.load_width);
    wf_define_extents(kernel, window, "input", window->input);
    wf_define_extents(kernel, window, "output", window->output);
    emit_reads(&self);
    emit_store(&self, group);
    emit_place(&self);
    wf_line(kernel, "let top = y * %d - %s;", (int)window->stride[1],
            wf_size_u32(kernel, "above", window->padding[1]));
    wf_line(kernel, "let left = x * %d - %s;", (int)window->stride[WF_ROW_AXIS],
            wf_size_u32(kernel, "before", padding + self.lead));
    for (int channel = 0; channel < self.block.channels; channel++)
        for (int row = 0; row < self.block.rows; row++)
            wf_line(kernel, "var c%d_%d = vec4f();", channel, row);
    emit_sums(&self);
    for (int channel = 0; channel < self.block.channels; channel++)
        for (int row = 0; row < self.block.rows; row++)
            wf_line(kernel, "store(image, channel + %d, y + %d, x, c%d_%d);", channel, row, channel,
                    row);
    wf_line(kernel, "}");
    kernel->operations +=
        2 * (double)node->count * (double)wf_shape_span(&node->inputs[1]->shape, 1, 3);
}
