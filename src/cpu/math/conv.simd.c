/* Convolutions as products with patches. Each group of each image is one product of a batch.
 *
 *   WF_CONV             y = weight [y's channels, x's channels * taps] times x's patches
 *   WF_CONV_TRANSPOSED  x = weight [x's channels, y's channels * taps] times y's patches
 *   WF_CONV_WEIGHTS     weight = y [y's channels, images * positions] times x's patches, transposed
 */
#include "cpu/math/patches.h"

enum {
    FINISHED_AT_ONCE = 8192 /* elements */
};

typedef struct job {
    const wf_convolution *conv;
    int64_t groups, batch;          /* the batch counts each group of each image */
    int64_t x_channels, y_channels; /* of a group */
    int64_t taps;
    wf_patches patches;
    /* Of a phase: on each axis, its first position in x, its first tap, and the step to the next.
     */
    int64_t first_position[WF_WINDOW_RANK], first_tap[WF_WINDOW_RANK], tap_step[WF_WINDOW_RANK];
} job;

/* Puts a block of one group's channels in the terms of the whole image. */
static void finish_channels(void *argument, const wf_block *block, int thread) {
    const job *all = argument;
    wf_block whole = *block;
    whole.batch /= all->groups;
    whole.row +=
        block->batch % all->groups * (all->conv->op == WF_CONV ? all->y_channels : all->x_channels);
    wf_finish_block(&all->conv->result, &whole, thread);
}

static void multiply_patches(wf_pool *pool, job *all, wf_factor weights, int64_t rows,
                             wf_sink result) {
    const wf_patches *patches = &all->patches;
    int64_t n = wf_volume(patches->window.output),
            k = patches->channels * wf_volume(patches->window.kernel);
    wf_blocked_product product = {all->batch,      rows, n, k, weights, {wf_read_patches, patches},
                                  .result = result};
    /* The patches of a pointwise convolution are its image. */
    wf_matrices images = {patches->images, WEFT_STORAGE_PLAIN, n, 1, {1, 0, {all->batch}, {k * n}}};
    if (wf_is_pointwise(&patches->window))
        product.b = (wf_factor){wf_read_matrix, &images};
    wf_multiply_blocks(pool, &product);
}

static void convolve(wf_pool *pool, job *all) {
    const wf_convolution *conv = all->conv;
    int64_t filter = all->x_channels * all->taps;
    wf_matrices weights = {conv->operands[1],
                           WEFT_STORAGE_PLAIN,
                           filter,
                           1,
                           {2, 0, {conv->batch, all->groups}, {0, all->y_channels * filter}}};
    all->patches = (wf_patches){conv->operands[0], all->batch, all->x_channels, *conv->window};
    multiply_patches(pool, all, (wf_factor){wf_read_matrix, &weights}, all->y_channels,
                     (wf_sink){conv->result.data, finish_channels, all});
}

/* ---- Transposed ----
 *
 * The positions of x that are whole strides apart are a *phase*. They all meet the same few taps,
 * so a phase is a convolution of y with those taps, a stride of 1, and a dilation below zero. */

static void choose_phase(job *all, int axis) {
    const wf_window *w = all->conv->window;
    const int64_t stride = w->stride[axis], dilation = w->dilation[axis], taps = w->kernel[axis];
    const int64_t reach = all->first_position[axis] + w->padding[axis];
    int64_t first = 0, step = 1;
    while (first < taps && (reach - first * dilation) % stride != 0)
        first++;
    while (step < taps && step * dilation % stride != 0)
        step++;
    all->first_tap[axis] = first;
    all->tap_step[axis] = step;

    wf_window *phase = &all->patches.window;
    phase->input[axis] = w->output[axis];
    phase->output[axis] = wf_ceil_div(w->input[axis] - all->first_position[axis], stride);
    phase->kernel[axis] = wf_ceil_div(taps - first, step);
    phase->stride[axis] = 1;
    phase->dilation[axis] = -step * dilation / stride;
    phase->padding[axis] = (first * dilation - reach) / stride;
}

/* [x's channels, y's channels * the phase's taps] */
static void read_phase_weights(const void *source, wf_rectangle part, float *to, int64_t stride) {
    const job *all = source;
    const int64_t *kernel = all->patches.window.kernel, taps = wf_volume(kernel);
    const int64_t filter = all->x_channels * all->taps;
    const float *weights = all->conv->operands[1] +
                           part.batch % all->groups * all->y_channels * filter +
                           part.row * all->taps;
    int64_t tap[WF_WINDOW_RANK];
    wf_locate(part.column % taps, kernel, tap);
    for (int64_t j = 0; j < part.columns; j++, wf_advance(tap, kernel, 1)) {
        int64_t index = 0;
        for (int axis = 0; axis < WF_WINDOW_RANK; axis++)
            index = index * all->conv->window->kernel[axis] + all->first_tap[axis] +
                    tap[axis] * all->tap_step[axis];
        const float *from = weights + (part.column + j) / taps * filter + index;
        for (int64_t i = 0; i < part.rows; i++)
            to[i * stride + j] = from[i * all->taps];
    }
}

static void spread_phase(void *argument, const wf_block *block, int thread) {
    (void)thread;
    const job *all = argument;
    const wf_window *w = all->conv->window;
    const int64_t *extents = all->patches.window.output, size = wf_volume(w->input);
    float *x = all->conv->result.data + (block->batch * all->x_channels + block->row) * size;
    int64_t place[WF_WINDOW_RANK];
    wf_locate(block->column, extents, place);
    for (int64_t done = 0, count; done < block->columns; done += count) {
        int64_t start = 0;
        for (int axis = 0; axis < WF_WINDOW_RANK; axis++)
            start =
                start * w->input[axis] + all->first_position[axis] + place[axis] * w->stride[axis];
        count = wf_min(extents[WF_ROW_AXIS] - place[WF_ROW_AXIS], block->columns - done);
        for (int64_t i = 0; i < block->rows; i++)
            for (int64_t j = 0; j < count; j++)
                x[i * size + start + j * w->stride[WF_ROW_AXIS]] =
                    block->values[i * block->stride + done + j];
        wf_advance(place, extents, count);
    }
}

static void finish_phases(void *argument, int64_t index, int thread) {
    const wf_convolution *conv = ((const job *)argument)->conv;
    int64_t size = wf_volume(conv->window->input), at_once = wf_ceil_div(FINISHED_AT_ONCE, size);
    int64_t shares = wf_ceil_div(conv->x_channels, at_once), channel = index % shares * at_once;
    wf_rectangle part = {index / shares, channel, wf_min(conv->x_channels - channel, at_once), 0,
                         size};
    wf_block block = wf_open_block(&conv->result, conv->x_channels, size, part, NULL);
    wf_finish_block(&conv->result, &block, thread);
}

static void convolve_transposed(wf_pool *pool, job *all) {
    const wf_convolution *conv = all->conv;
    const wf_window *w = conv->window;
    int64_t phases[WF_WINDOW_RANK];
    for (int axis = 0; axis < WF_WINDOW_RANK; axis++)
        phases[axis] = wf_min(w->stride[axis], w->input[axis]);
    bool is_spread = wf_volume(phases) > 1;
    wf_sink result = is_spread ? (wf_sink){NULL, spread_phase, all}
                               : (wf_sink){conv->result.data, finish_channels, all};
    all->patches = (wf_patches){conv->operands[0], all->batch, all->y_channels};
    for (int64_t i = 0; i < wf_volume(phases); i++, wf_advance(all->first_position, phases, 1)) {
        for (int axis = 0; axis < WF_WINDOW_RANK; axis++)
            choose_phase(all, axis);
        multiply_patches(pool, all, (wf_factor){read_phase_weights, all}, all->x_channels, result);
    }
    int64_t at_once = wf_ceil_div(FINISHED_AT_ONCE, wf_volume(w->input));
    if (is_spread && conv->result.finish)
        wf_pool_run(pool, finish_phases, all, conv->batch * wf_ceil_div(conv->x_channels, at_once));
}

/* ---- Weights ---- */

/* [y's channels, images * positions] of a group */
static void read_all_of_y(const void *source, wf_rectangle part, float *to, int64_t stride) {
    const job *all = source;
    const int64_t size = wf_volume(all->conv->window->output);
    for (int64_t done = 0, count; done < part.columns; done += count) {
        int64_t image = (part.column + done) / size, position = (part.column + done) % size;
        int64_t channel = (image * all->groups + part.batch) * all->y_channels + part.row;
        count = wf_min(size - position, part.columns - done);
        wf_copy_rectangle((wf_strided){all->conv->operands[0] + channel * size + position, size, 1},
                          part.rows, count, to + done, stride);
    }
}

/* [images * positions, x's channels * taps] of a group */
static void read_turned_patches(const void *source, wf_rectangle part, float *to, int64_t stride) {
    const job *all = source;
    const int64_t size = wf_volume(all->conv->window->output);
    _Alignas(WF_CACHE_LINE) float patches[WF_PANEL * WF_PANEL];
    for (int64_t done = 0, count; done < part.rows; done += count) {
        int64_t position = (part.row + done) % size;
        int64_t batch = (part.row + done) / size * all->groups + part.batch;
        count = wf_min(wf_min(size - position, part.rows - done), WF_PANEL);
        wf_read_patches(&all->patches,
                        (wf_rectangle){batch, part.column, part.columns, position, count}, patches,
                        WF_PANEL);
        wf_copy_rectangle((wf_strided){patches, 1, WF_PANEL}, count, part.columns,
                          to + done * stride, stride);
    }
}

/* Each row of the product is a matrix [x's channels, taps] of the result. */
static void finish_weights(void *argument, const wf_block *block, int thread) {
    const job *all = argument;
    wf_block piece = {.stride = all->taps};
    for (int64_t i = 0; i < block->rows; i++)
        for (int64_t j = 0; j < block->columns; j += piece.rows * piece.columns) {
            piece.batch = block->batch * all->y_channels + block->row + i;
            piece.row = (block->column + j) / all->taps;
            piece.column = (block->column + j) % all->taps;
            piece.columns = wf_min(all->taps - piece.column, block->columns - j);
            piece.rows = piece.columns == all->taps ? (block->columns - j) / all->taps : 1;
            piece.values = block->values + i * block->stride + j;
            wf_finish_block(&all->conv->result, &piece, thread);
        }
}

static void find_weights(wf_pool *pool, job *all) {
    const wf_convolution *conv = all->conv;
    all->patches = (wf_patches){conv->operands[1], all->batch, all->x_channels, *conv->window};
    wf_multiply_blocks(pool,
                       &(wf_blocked_product){.batch = all->groups,
                                             .m = all->y_channels,
                                             .n = all->x_channels * all->taps,
                                             .k = conv->batch * wf_volume(conv->window->output),
                                             .a = {read_all_of_y, all},
                                             .b = {read_turned_patches, all},
                                             .result = {conv->result.data, finish_weights, all}});
}

void WF_VARIANT(wf_cpu_convolve)(wf_pool *pool, const wf_convolution *conv) {
    if (wf_try_depthwise(pool, conv))
        return;
    int64_t groups = conv->window->groups;
    job all = {conv,
               groups,
               conv->batch * groups,
               conv->x_channels / groups,
               conv->y_channels / groups,
               wf_volume(conv->window->kernel)};
    if (conv->op == WF_CONV)
        convolve(pool, &all);
    else if (conv->op == WF_CONV_TRANSPOSED)
        convolve_transposed(pool, &all);
    else
        find_weights(pool, &all);
}
