/* Convolutions and pools. The references take explicit padding, so a row with `same` also states
 * the padding that it should come to. */
#include <math.h>
#include <stddef.h>

#include "ops/cases.h"

enum {
    AXES = 3
};

typedef struct sliding {
    weft_shape stride, dilation, padding, after, extra;
    weft_same_padding same;
    int64_t groups;
    bool ceil_mode, exclude_padding;
} sliding;

#define WITH(...)                                                                                  \
    .options = &(const sliding) {                                                                  \
        __VA_ARGS__                                                                                \
    }

/* On three axes, of which the first may be added. */
typedef struct geometry {
    int64_t large[AXES], kernel[AXES], small[AXES];
    int64_t stride[AXES], dilation[AXES], before[AXES], after[AXES], extra[AXES];
} geometry;

static sliding options_of(const op_case *self) {
    sliding given = self->options ? *(const sliding *)self->options : (sliding){0};
    given.groups += given.groups == 0;
    return given;
}

static void spread(weft_shape list, int rank, int64_t standard, int64_t *values) {
    for (int axis = 0; axis < AXES; axis++) {
        int own = axis - (AXES - rank);
        values[axis] = own < 0 || list.rank == 0 ? standard : list.dims[list.rank > 1 ? own : 0];
    }
}

static weft_shape last_axes(weft_shape shape, int count) {
    weft_shape result = {count};
    for (int i = 0; i < count; i++)
        result.dims[i] = shape.dims[shape.rank - count + i];
    return result;
}

static geometry geometry_of(sliding given, array x, weft_shape kernel, bool transposed) {
    int rank = x.shape.rank - 2;
    geometry g;
    spread(last_axes(x.shape, rank), rank, 1, transposed ? g.small : g.large);
    spread(kernel, rank, 1, g.kernel);
    spread(given.stride, rank, 1, g.stride);
    spread(given.dilation, rank, 1, g.dilation);
    spread(given.padding, rank, 0, g.before);
    spread(given.after.rank ? given.after : given.padding, rank, 0, g.after);
    spread(given.extra, rank, 0, g.extra);
    for (int i = 0; i < AXES; i++) {
        int64_t lost = (g.kernel[i] - 1) * g.dilation[i] + 1 - g.before[i] - g.after[i];
        if (transposed) {
            g.large[i] = (g.small[i] - 1) * g.stride[i] + lost + g.extra[i];
            continue;
        }
        g.small[i] = (g.large[i] - lost) / g.stride[i] + 1;
        g.small[i] += given.ceil_mode && (g.large[i] - lost) % g.stride[i] != 0 &&
                      g.small[i] * g.stride[i] < g.large[i] + g.before[i];
    }
    return g;
}

static int64_t volume(const int64_t *extents) {
    return extents[0] * extents[1] * extents[2];
}

static array new_image(array like, int64_t channels, const int64_t *extents) {
    weft_shape shape = like.shape;
    shape.dims[1] = channels;
    for (int axis = 2; axis < shape.rank; axis++)
        shape.dims[axis] = extents[AXES - shape.rank + axis];
    return new_array(shape);
}

enum {
    IN_PADDING = -1,
    PAST_PADDING = -2
};

/* The position in the large image that a tap of a window meets. */
static int64_t meeting(const geometry *g, int64_t window, int64_t tap) {
    int64_t position = 0;
    int64_t below = 1;
    bool inside = true;
    for (int i = AXES - 1; i >= 0; i--) {
        int64_t at = window % g->small[i] * g->stride[i] + tap % g->kernel[i] * g->dilation[i] -
                     g->before[i];
        if (at >= g->large[i] + g->after[i])
            return PAST_PADDING;
        inside = inside && at >= 0 && at < g->large[i];
        position += at * below;
        below *= g->large[i];
        window /= g->small[i];
        tap /= g->kernel[i];
    }
    return inside ? position : IN_PADDING;
}

/* ---- Convolution; `flag` makes it transposed ---- */

TRACE(conv) {
    sliding given = options_of(self);
    weft_conv_options options = {given.stride, given.dilation, .same = given.same,
                                 .groups = given.groups, .output_padding = given.extra};
    if (!given.same) {
        options.padding = given.padding;
        options.padding_after = given.after;
    }
    return self->flag ? weft_convolve_transposed(x[0], x[1], x[2], &options)
                      : weft_convolve(x[0], x[1], x[2], &options);
}

REFERENCE(conv) {
    sliding given = options_of(self);
    array weight = x[1];
    geometry g =
        geometry_of(given, x[0], last_axes(weight.shape, weight.shape.rank - 2), self->flag);
    int64_t rows = weight.shape.dims[0];
    int64_t depth = weight.shape.dims[1];
    int64_t channels = self->flag ? depth * given.groups : rows;
    array result = new_image(x[0], channels, self->flag ? g.large : g.small);
    double *large = self->flag ? result.data : x[0].data;
    double *small = self->flag ? x[0].data : result.data;
    int64_t taps = volume(g.kernel);
    for (int64_t pair = 0; pair < volume(g.small) * taps; pair++) {
        int64_t position = meeting(&g, pair / taps, pair % taps);
        for (int64_t i = 0; position >= 0 && i < x[0].shape.dims[0] * rows * depth; i++) {
            int64_t plane = i / depth / (rows / given.groups) * depth + i % depth;
            double *from = &large[plane * volume(g.large) + position];
            double *to = &small[i / depth * volume(g.small) + pair / taps];
            double factor = weight.data[i % (rows * depth) * taps + pair % taps];
            *(self->flag ? from : to) += factor * *(self->flag ? to : from);
        }
    }
    for (int64_t i = 0; x[2].data && i < result.count; i++)
        result.data[i] += x[2].data[i / volume(self->flag ? g.large : g.small) % channels];
    return result;
}

/* Channels last on both sides, and an activation. */
TRACE(conv_of_views) {
    const weft_tensor moved[] = {weft_permute(x[0], WEFT_AXES(0, 3, 1, 2)),
                                 weft_permute(x[1], WEFT_AXES(3, 2, 0, 1)), x[2]};
    return weft_tanh(weft_mul_scalar(trace_conv(self, moved), 0.125));
}

REFERENCE(conv_of_views) {
    const array moved[] = {ref_permute(x[0], WEFT_AXES(0, 3, 1, 2)),
                           ref_permute(x[1], WEFT_AXES(3, 2, 0, 1)), x[2]};
    return ref_map(ref_scale(reference_conv(self, moved), 0.125), tanh);
}

/* ---- Pools; `list` is the window, and `flag` makes it an average ---- */

TRACE(pool) {
    sliding given = options_of(self);
    weft_pool_options options = {given.stride, given.dilation, .same = given.same,
                                 .ceil_mode = given.ceil_mode,
                                 .exclude_padding = given.exclude_padding};
    if (!given.same) {
        options.padding = given.padding;
        options.padding_after = given.after;
    }
    if (x[1])
        return weft_grey_dilation(x[0], x[1], &options);
    return self->flag ? weft_average_pool(x[0], self->list, &options)
                      : weft_max_pool(x[0], self->list, &options);
}

REFERENCE(pool) {
    sliding given = options_of(self);
    if (given.stride.rank == 0)
        given.stride = self->list;
    weft_shape window = x[1].data ? last_axes(x[1].shape, x[1].shape.rank - 1) : self->list;
    geometry g = geometry_of(given, x[0], window, false);
    int64_t channels = x[0].shape.dims[1];
    array result = new_image(x[0], channels, g.small);
    for (int64_t i = 0; i < result.count; i++) {
        int64_t plane = i / volume(g.small);
        double sum = 0, count = 0, greatest = -INFINITY;
        for (int64_t tap = 0; tap < volume(g.kernel); tap++) {
            int64_t position = meeting(&g, i % volume(g.small), tap);
            count += position >= (given.exclude_padding ? 0 : IN_PADDING);
            if (position < 0)
                continue;
            double value = x[0].data[plane * volume(g.large) + position];
            sum += value;
            value += x[1].data ? x[1].data[plane % channels * volume(g.kernel) + tap] : 0;
            greatest = fmax(greatest, value);
        }
        result.data[i] = self->flag ? sum / count : greatest;
    }
    return result;
}

#define TRANSPOSED .flag = true
#define AVERAGE .flag = true

const op_case window_cases[] = {
    {CASE("convolve 3x3 in whole vectors", conv),
     {FLOATS(3, 8, 8, 8), FLOATS(12, 8, 3, 3), FLOATS(12)},
     WITH(.padding = LIST(1)),
     .torch = "F.conv2d(x0, x1, x2, padding=1)"},
    {CASE("convolve with a stride, of odd sizes", conv),
     {FLOATS(4, 5, 9, 7), FLOATS(7, 5, 3, 2)},
     WITH(.stride = LIST(2), .padding = LIST(1, 0), .after = LIST(2, 1)),
     .torch = "F.conv2d(F.pad(x0, (0, 1, 1, 2)), x1, stride=2)"},
    {CASE("convolve with a stride, in whole vectors", conv),
     {FLOATS(3, 4, 8, 16), FLOATS(16, 4, 3, 3)},
     WITH(.stride = LIST(2), .padding = LIST(1)),
     .torch = "F.conv2d(x0, x1, stride=2, padding=1)"},
    {CASE("convolve in groups, with a dilation that shares a factor with the stride", conv),
     {FLOATS(2, 8, 9, 13), FLOATS(10, 4, 2, 3), FLOATS(10)},
     WITH(.stride = LIST(3, 4), .dilation = LIST(2), .padding = LIST(2, 3), .groups = 2),
     .torch = "F.conv2d(x0, x1, x2, (3, 4), (2, 3), dilation=2, groups=2)"},
    {CASE("convolve 1x1", conv),
     {FLOATS(3, 20, 6, 6), FLOATS(9, 20, 1, 1), FLOATS(9)},
     .torch = "F.conv2d(x0, x1, x2)"},
    {CASE("convolve 1x1 with a stride", conv),
     {FLOATS(2, 6, 7, 7), FLOATS(8, 6, 1, 1)},
     WITH(.stride = LIST(2)),
     .torch = "F.conv2d(x0, x1, stride=2)"},
    {CASE("convolve in 1 dimension, with a long sum", conv),
     {FLOATS(40, 4, 200), FLOATS(4, 4, 4)},
     WITH(.padding = LIST(1), .after = LIST(2), .same = WEFT_PADDING_SAME),
     .torch = "F.conv1d(x0, x1, padding='same')"},
    {CASE("convolve in 3 dimensions", conv),
     {FLOATS(2, 4, 5, 4, 6), FLOATS(5, 4, 3, 2, 3)},
     WITH(.stride = LIST(2, 1, 2), .dilation = LIST(1, 2, 1), .padding = LIST(1)),
     .torch = "F.conv3d(x0, x1, None, (2, 1, 2), 1, (1, 2, 1))"},
    {CASE("convolve views", conv_of_views),
     {FLOATS(2, 6, 5, 4), FLOATS(3, 3, 4, 6), FLOATS(6)},
     WITH(.padding = LIST(3, 0)),
     .torch = "(F.conv2d(x0.movedim(3, 1), x1.permute(3, 2, 0, 1), x2, 1, (3, 0)) / 8).tanh()"},
    {CASE("convolve depthwise", conv),
     {FLOATS(3, 6, 8, 12), FLOATS(6, 1, 3, 5), FLOATS(6)},
     WITH(.padding = LIST(1, 2), .groups = 6),
     .torch = "F.conv2d(x0, x1, x2, padding=(1, 2), groups=6)"},
    {CASE("convolve depthwise with a stride and a dilation, of odd sizes", conv),
     {FLOATS(2, 3, 21, 9), FLOATS(3, 1, 3, 2)},
     WITH(.stride = LIST(2), .dilation = LIST(2, 3), .padding = LIST(2, 1), .groups = 3),
     .torch = "F.conv2d(x0, x1, None, 2, (2, 1), (2, 3), 3)"},
    {CASE("convolve 1x1 in groups of few channels", conv),
     {FLOATS(3, 8, 5, 7), FLOATS(16, 4, 1, 1), FLOATS(16)},
     WITH(.groups = 2),
     .torch = "F.conv2d(x0, x1, x2, groups=2)"},
    {CASE("convolve depthwise with a stride and a multiplier", conv),
     {FLOATS(2, 3, 7, 16), FLOATS(6, 1, 3, 3)},
     WITH(.stride = LIST(2), .padding = LIST(1), .after = LIST(1, 0), .groups = 3,
          .same = WEFT_PADDING_SAME_LOWER),
     .torch = "F.conv2d(F.pad(x0, (1, 0, 1, 1)), x1, stride=2, groups=3)"},
    {CASE("convolve to one channel, with a long kernel", conv),
     {FLOATS(70, 3, 260), FLOATS(1, 3, 13)},
     WITH(.stride = LIST(2), .padding = LIST(5)),
     .torch = "F.conv1d(x0, x1, stride=2, padding=5)"},
    {CASE("convolve no images", conv),
     {FLOATS(0, 4, 5), FLOATS(4, 4, 3), FLOATS(4)},
     .torch = "F.conv1d(x0, x1, x2)"},
    {CASE("convolve_transposed 2x2", conv),
     {FLOATS(2, 8, 5, 4), FLOATS(8, 6, 2, 2), FLOATS(6)},
     TRANSPOSED,
     WITH(.stride = LIST(2)),
     .torch = "F.conv_transpose2d(x0, x1, x2, stride=2)"},
    {CASE("convolve_transposed in groups, with output padding", conv),
     {FLOATS(2, 6, 3, 5), FLOATS(6, 4, 3, 3)},
     TRANSPOSED,
     WITH(.stride = LIST(3, 2), .dilation = LIST(2, 1), .padding = LIST(1), .extra = LIST(2, 1),
          .groups = 2),
     .torch = "F.conv_transpose2d(x0, x1, None, (3, 2), 1, (2, 1), 2, (2, 1))"},
    {CASE("convolve_transposed in 3 dimensions, to one channel", conv),
     {FLOATS(2, 4, 3, 2, 3), FLOATS(4, 1, 3, 4, 3)},
     TRANSPOSED,
     WITH(.stride = LIST(2), .padding = LIST(0, 1, 0), .after = LIST(1), .same = WEFT_PADDING_SAME),
     .torch = "F.conv_transpose3d(x0, x1, stride=2)[..., :-1, 1:-1, :-1]"},

    {CASE("max_pool 3x3", pool),
     {FLOATS(4, 3, 10, 16)},
     .list = LIST(3),
     WITH(.stride = LIST(2), .padding = LIST(1)),
     .torch = "F.max_pool2d(x0, list, 2, 1)"},
    {CASE("max_pool in 3 dimensions, with a dilation and ceil_mode", pool),
     {FLOATS(2, 2, 5, 6, 7)},
     .list = LIST(2, 3, 2),
     WITH(.dilation = LIST(1, 1, 2), .ceil_mode = true),
     .torch = "F.max_pool3d(x0, list, dilation=(1, 1, 2), ceil_mode=True)"},
    {CASE("average_pool", pool),
     {FLOATS(2, 3, 6, 8)},
     .list = LIST(2),
     AVERAGE,
     .torch = "F.avg_pool2d(x0, list)"},
    {CASE("average_pool with padding and ceil_mode", pool),
     {FLOATS(2, 3, 6, 5)},
     .list = LIST(3, 2),
     AVERAGE,
     WITH(.stride = LIST(2), .padding = LIST(1), .ceil_mode = true),
     .torch = "F.avg_pool2d(x0, list, 2, 1, ceil_mode=True)"},
    {CASE("average_pool that does not count padding", pool),
     {FLOATS(2, 3, 10)},
     .list = LIST(4),
     AVERAGE,
     WITH(.stride = LIST(3), .padding = LIST(1), .after = LIST(2), .same = WEFT_PADDING_SAME,
          .exclude_padding = true),
     .torch = "F.avg_pool1d(x0, list, 3, 1, ceil_mode=True, count_include_pad=False)"},
    {CASE("grey_dilation", pool),
     {FLOATS(2, 3, 7, 8), FLOATS(3, 2, 3)},
     WITH(.dilation = LIST(2, 1), .padding = LIST(1)),
     .torch = "(F.unfold(F.pad(x0, (1, 1, 1, 1), value=-9), (2, 3), (2, 1))"
              ".view(2, 3, 6, 7, 8) + x1.view(3, 6, 1, 1)).amax(2)"},
    {0},
};
