/* Convolutions in which each channel has its own small window, over images of one or two axes.
 * They do too little arithmetic for a product. Instead a band of a channel's rows is copied with
 * its padding, and with the columns sorted by their remainder under the stride. In that copy, what
 * a tap meets along a row of the result is dense, and lies a fixed distance from its start. */
#include "cpu/math/parts.h"

enum {
    MOST_TAPS = 256,
    BAND = 4096,        /* elements of the result, so that a band stays in the cache */
    LEAST_TASK = 16384, /* elements of the result */
    ROOM = WF_MATH_SCRATCH / sizeof(float) / 2,
    VECTORS_AT_ONCE = 8,
    DOWN = WF_ROW_AXIS - 1,
    ACROSS = WF_ROW_AXIS
};

/* Along one axis, element i of the source stands at i * spread + padding in the copy. Tap t of
 * output o then meets o * stride + t * dilation. */
typedef struct axis {
    int64_t source, outputs, taps, stride, dilation, spread, padding;
} axis;

typedef struct job {
    wf_pool *pool;
    const wf_convolution *conv;
    axis down, across;
    int64_t taps, offsets[MOST_TAPS];
    int64_t phase_size, row_size; /* in the copy */
    int64_t band_rows;            /* of the result */
    int64_t channels, shares;     /* of a task, and of an image */
} job;

/* A transposed convolution is a plain one, with its taps reversed, of y spread out by the stride.
 */
static axis axis_of(const wf_convolution *conv, int i) {
    const wf_window *w = conv->window;
    if (conv->op == WF_CONV_TRANSPOSED)
        return (axis){w->output[i],
                      w->input[i],
                      w->kernel[i],
                      1,
                      w->dilation[i],
                      w->stride[i],
                      (w->kernel[i] - 1) * w->dilation[i] - w->padding[i]};
    return (axis){w->input[i], w->output[i], w->kernel[i], w->stride[i], w->dilation[i],
                  1,           w->padding[i]};
}

static int64_t span_of(const axis *along, int64_t outputs) {
    return (outputs - 1) * along->stride + (along->taps - 1) * along->dilation + 1;
}

static void copy_row(const job *all, const float *from, float *to) {
    const axis *a = &all->across;
    int64_t begin = a->padding < 0 ? wf_ceil_div(-a->padding, a->spread) : 0;
    int64_t end = wf_min(a->source, wf_ceil_div(all->row_size - a->padding, a->spread));
    if (a->stride == 1 && a->spread == 1) {
        for (int64_t i = begin; i < end; i += WF_LANES)
            wf_store_first(to + i + a->padding, wf_load_first(from + i, end - i), end - i);
        return;
    }
    for (int64_t first = begin; first < begin + a->stride; first++) {
        int64_t place = first * a->spread + a->padding;
        float *next = to + place % a->stride * all->phase_size + place / a->stride;
        int64_t i = first;
        for (; a->stride == 2 && i + 2 * (int64_t)WF_LANES - 1 <= end;
             i += 2 * (int64_t)WF_LANES, next += WF_LANES)
            wf_store_floats(next, wf_load_every_other(from + i));
        for (; i < end; i += a->stride, next += a->spread)
            *next = from[i];
    }
}

/* The padding of each row is zero from the task's start, since no band writes to it. */
static void copy_band(const job *all, const float *channel, int64_t row, int64_t rows,
                      float *copy) {
    const axis *d = &all->down;
    for (int64_t i = 0; i < span_of(d, rows); i++, copy += all->row_size) {
        int64_t place = row * d->stride + i - d->padding;
        int64_t source = d->spread == 1 ? place : place / d->spread;
        if (place >= 0 && source * d->spread == place && source < d->source)
            copy_row(all, channel + source * all->across.source, copy);
        else
            memset(copy, 0, (size_t)all->row_size * sizeof(float));
    }
}

static float *cleared_copy(const job *all, int thread) {
    float *copy = wf_pool_scratch(all->pool, thread);
    size_t size = (size_t)(span_of(&all->down, all->band_rows) * all->row_size);
    return memset(copy, 0, size * sizeof(float));
}

/* Several vectors of the result at once, so that no addition waits for the last. */
static void convolve_band(const job *all, const float *copy, const float *weights, int64_t rows,
                          float *result) {
    const int64_t width = all->across.outputs, step = all->down.stride * all->row_size;
    for (int64_t row = 0, column = 0; row < rows;) {
        const float *from[VECTORS_AT_ONCE];
        int64_t places[VECTORS_AT_ONCE], lanes[VECTORS_AT_ONCE];
        wf_floats sums[VECTORS_AT_ONCE];
        WF_UNROLLED (i, VECTORS_AT_ONCE) {
            from[i] = row < rows ? copy + row * step + column : copy;
            places[i] = row * width + column;
            lanes[i] = row < rows ? width - column : 0;
            sums[i] = wf_splat(0);
            column += WF_LANES;
            if (column >= width)
                row++, column = 0;
        }
        for (int64_t tap = 0; tap < all->taps; tap++) {
            WF_UNROLLED (i, VECTORS_AT_ONCE) {
                sums[i] += weights[tap] * wf_load_floats(from[i] + all->offsets[tap]);
            }
        }
        WF_UNROLLED (i, VECTORS_AT_ONCE) {
            if (lanes[i] > 0)
                wf_store_first(result + places[i], sums[i], lanes[i]);
        }
    }
}

static void convolve_channels(void *argument, int64_t index, int thread) {
    const job *all = argument;
    const wf_convolution *conv = all->conv;
    const int64_t width = all->across.outputs, height = all->down.outputs;
    const int64_t image = index / all->shares, first = index % all->shares * all->channels;
    float *copy = cleared_copy(all, thread), weights[MOST_TAPS];
    for (int64_t c = first; c < wf_min(first + all->channels, conv->x_channels); c++) {
        for (int64_t tap = 0; tap < all->taps; tap++)
            weights[conv->op == WF_CONV ? tap : all->taps - 1 - tap] =
                conv->operands[1][c * all->taps + tap];
        const float *channel = conv->operands[0] + (image * conv->x_channels + c) *
                                                       all->down.source * all->across.source;
        for (int64_t row = 0; row < height; row += all->band_rows) {
            int64_t rows = wf_min(height - row, all->band_rows);
            wf_block block =
                wf_open_block(&conv->result, conv->x_channels, height * width,
                              (wf_rectangle){image, c, 1, row * width, rows * width}, copy + ROOM);
            copy_band(all, channel, row, rows, copy);
            convolve_band(all, copy, weights, rows, block.values);
            wf_finish_block(&conv->result, &block, thread);
        }
    }
}

static float correlate_band(const job *all, const float *copy, const float *y, int64_t rows) {
    const int64_t width = all->across.outputs, step = all->down.stride * all->row_size;
    wf_floats total = wf_splat(0);
    for (int64_t row = 0; row < rows; row++, copy += step, y += width) {
        wf_floats sum = wf_splat(0);
        for (int64_t j = 0; j < width; j += WF_LANES)
            sum += wf_load_first(y + j, width - j) * wf_load_first(copy + j, width - j);
        total += sum;
    }
    return wf_sum_lanes(total);
}

static void find_weights(void *argument, int64_t c, int thread) {
    const job *all = argument;
    const wf_convolution *conv = all->conv;
    const int64_t width = all->across.outputs, height = all->down.outputs;
    float *copy = cleared_copy(all, thread);
    wf_block block = wf_open_block(&conv->result, 1, all->taps,
                                   (wf_rectangle){c, 0, 1, 0, all->taps}, copy + ROOM);
    memset(block.values, 0, (size_t)all->taps * sizeof(float));
    for (int64_t plane = c; plane < conv->batch * conv->x_channels; plane += conv->x_channels)
        for (int64_t row = 0; row < height; row += all->band_rows) {
            int64_t rows = wf_min(height - row, all->band_rows);
            const float *y = conv->operands[0] + (plane * height + row) * width;
            copy_band(all, conv->operands[1] + plane * all->down.source * all->across.source, row,
                      rows, copy);
            for (int64_t tap = 0; tap < all->taps; tap++)
                block.values[tap] += correlate_band(all, copy + all->offsets[tap], y, rows);
        }
    wf_finish_block(&conv->result, &block, thread);
}

bool wf_try_depthwise(wf_pool *pool, const wf_convolution *conv) {
    const wf_window *w = conv->window;
    if (conv->x_channels != w->groups || conv->y_channels != w->groups || w->input[0] != 1 ||
        w->output[0] != 1 || w->kernel[0] != 1 || w->padding[0] != 0 ||
        wf_volume(w->kernel) > MOST_TAPS)
        return false;
    job all = {pool, conv, axis_of(conv, DOWN), axis_of(conv, ACROSS), wf_volume(w->kernel)};
    const axis *d = &all.down, *a = &all.across;
    all.phase_size = wf_round_up(a->outputs, WF_LANES) + (a->taps - 1) * a->dilation / a->stride;
    all.row_size = all.phase_size * a->stride;
    all.band_rows = wf_min(wf_ceil_div(BAND, a->outputs), d->outputs);
    if (span_of(d, all.band_rows) > ROOM / all.row_size)
        return false;
    for (int64_t tap = 0; tap < all.taps; tap++) {
        int64_t column = tap % a->taps * a->dilation;
        all.offsets[tap] = tap / a->taps * d->dilation * all.row_size +
                           column % a->stride * all.phase_size + column / a->stride;
    }
    all.channels = wf_ceil_div(LEAST_TASK, d->outputs * a->outputs);
    all.shares = wf_ceil_div(w->groups, all.channels);
    if (conv->op == WF_CONV_WEIGHTS)
        wf_pool_run(pool, find_weights, &all, w->groups);
    else
        wf_pool_run(pool, convolve_channels, &all, conv->batch * all.shares);
    return true;
}
