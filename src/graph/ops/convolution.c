/* Builders of convolutions and pools: from their options to a window. */
#include <inttypes.h>

#include "graph/window.h"
#include "weft/image.h"

/* Kernels tell a coordinate before an image from one inside it by its 32 bits. */
#define MOST_EXTENT ((int64_t)1 << 30)

/* A window as it is put together. */
typedef struct request {
    const char *op;
    weft_tensor x;
    int rank; /* of the spatial axes */
    weft_same_padding same;
    int64_t after[WF_WINDOW_RANK]; /* the padding at the end */
    wf_window window;
} request;

bool wf_check_image(const char *op, weft_tensor x) {
    if (x->shape.rank < 3 || x->shape.rank > 2 + WF_WINDOW_RANK) {
        wf_mistake(x->graph, WEFT_ERROR_SHAPE,
                   "%s: x must be [batch, channels] and 1 to 3 spatial axes, not %s", op,
                   wf_shape_text(&x->shape).text);
        return false;
    }
    return wf_check_dtype(op, "x", x, WEFT_F32);
}

bool wf_check_per_axis(weft_graph *graph, const char *op, const char *argument,
                       const weft_shape *list, int rank, int64_t least, int64_t *values) {
    bool good = list->rank == 0 || list->rank == 1 || list->rank == rank;
    for (int axis = 0; axis < WF_WINDOW_RANK && good && list->rank > 0; axis++) {
        int i = axis - (WF_WINDOW_RANK - rank);
        if (i < 0)
            continue;
        int64_t value = list->dims[list->rank > 1 ? i : 0];
        values[axis] = value;
        good = value >= least && value <= MOST_EXTENT;
    }
    if (!good)
        wf_mistake(graph, WEFT_ERROR_ARGUMENT,
                   "%s: %s is %s, but must have one value, or one for each of %d spatial axes, "
                   "from %" PRId64 " to 2^30",
                   op, argument, wf_shape_text(list).text, rank, least);
    return good;
}

weft_tensor wf_unflatten_image(weft_tensor x, int rank, const int64_t *extents) {
    weft_shape shape = WEFT_SHAPE(weft_dim(x, 0), weft_dim(x, 1));
    for (int axis = WF_WINDOW_RANK - rank; axis < WF_WINDOW_RANK; axis++)
        shape = wf_shape_append(shape, extents[axis]);
    return weft_reshape(x, shape);
}

weft_tensor wf_per_channel(weft_tensor values, weft_tensor image) {
    weft_shape shape = WEFT_SHAPE(weft_dim(image, 1));
    while (shape.rank < weft_shape_of(image).rank - 1)
        shape = wf_shape_append(shape, 1);
    return weft_reshape(values, shape);
}

static weft_tensor flatten(weft_tensor x) {
    return weft_reshape(
        x, WEFT_SHAPE(weft_dim(x, 0), weft_dim(x, 1), wf_shape_span(&x->shape, 2, x->shape.rank)));
}

static weft_shape axes_from(weft_tensor x, int first) {
    weft_shape shape = {0};
    for (int axis = first; axis < x->shape.rank; axis++)
        shape = wf_shape_append(shape, x->shape.dims[axis]);
    return shape;
}

static bool read_list(const request *self, const char *argument, weft_shape list, int64_t least,
                      int64_t *values) {
    return wf_check_per_axis(self->x->graph, self->op, argument, &list, self->rank, least, values);
}

/* Fills in all of the window but its output. */
static bool read_options(request *self, const char *kernel_name, weft_shape kernel,
                         const weft_conv_options *given) {
    wf_window *window = &self->window;
    *window = (wf_window){{1, 1, 1}, {1, 1, 1}, {1, 1, 1}, {1, 1, 1}, {1, 1, 1}};
    window->groups = given->groups ? given->groups : 1;
    self->rank = self->x->shape.rank - 2;
    self->same = given->same;
    if ((unsigned)given->same > WEFT_PADDING_SAME_LOWER)
        wf_mistake(self->x->graph, WEFT_ERROR_ARGUMENT, "%s: same is %d, not a weft_same_padding",
                   self->op, (int)given->same);
    if (given->same && (given->padding.rank || given->padding_after.rank))
        wf_mistake(self->x->graph, WEFT_ERROR_ARGUMENT, "%s: set `same` or `padding`, not both",
                   self->op);
    return self->x->graph->status == WEFT_OK &&
           read_list(self, "the extent of x", axes_from(self->x, 2), 0, window->input) &&
           read_list(self, kernel_name, kernel, 1, window->kernel) &&
           read_list(self, "stride", given->stride, 1, window->stride) &&
           read_list(self, "dilation", given->dilation, 1, window->dilation) &&
           read_list(self, "padding", given->padding, 0, window->padding) &&
           read_list(self, "padding", given->padding, 0, self->after) &&
           read_list(self, "padding_after", given->padding_after, 0, self->after);
}

static int64_t span_of(const wf_window *window, int axis) {
    return (window->kernel[axis] - 1) * window->dilation[axis] + 1;
}

static void share_padding(request *self, int axis, int64_t total) {
    total = wf_max(total, 0);
    self->window.padding[axis] = self->same == WEFT_PADDING_SAME ? total / 2 : total - total / 2;
    self->after[axis] = total - self->window.padding[axis];
}

static int axis_of_x(const request *self, int axis) {
    return axis - WF_WINDOW_RANK + self->x->shape.rank;
}

static bool check_extent(const request *self, int axis, int64_t padded) {
    if (padded > MOST_EXTENT)
        wf_mistake(self->x->graph, WEFT_ERROR_LIMIT,
                   "%s: with its padding, axis %d is %" PRId64 " long, past the limit of 2^30",
                   self->op, axis_of_x(self, axis), padded);
    return padded <= MOST_EXTENT;
}

/* Volumes are multiplied with no check from here on. */
static bool check_volume(const request *self, const int64_t *extents) {
    weft_shape shape = WEFT_SHAPE(extents[0], extents[1], extents[2]);
    return wf_check_type_and_shape(self->x->graph, self->op, WEFT_F32, &shape);
}

static bool find_output(request *self, bool ceil_mode) {
    wf_window *window = &self->window;
    for (int axis = 0; axis < WF_WINDOW_RANK; axis++) {
        int64_t input = window->input[axis];
        int64_t stride = window->stride[axis];
        int64_t span = span_of(window, axis);
        if (self->same)
            share_padding(self, axis, (wf_ceil_div(input, stride) - 1) * stride + span - input);
        int64_t padded = window->padding[axis] + input + self->after[axis];
        int64_t room = padded - span + (ceil_mode ? stride - 1 : 0);
        if (!check_extent(self, axis, padded))
            return false;
        if (room < 0) {
            wf_mistake(self->x->graph, WEFT_ERROR_SHAPE,
                       "%s: the window spans %" PRId64 ", but axis %d of x %s has %" PRId64
                       " with its padding",
                       self->op, span, axis_of_x(self, axis), wf_shape_text(&self->x->shape).text,
                       padded);
            return false;
        }
        int64_t last = room / stride;
        window->output[axis] =
            last + !(ceil_mode && last * stride >= input + window->padding[axis]);
    }
    return check_volume(self, window->output) && check_volume(self, window->kernel);
}

/* For a transposed convolution, whose x is the window's output. */
static bool find_input(request *self, const int64_t *extra) {
    wf_window *window = &self->window;
    for (int axis = 0; axis < WF_WINDOW_RANK; axis++) {
        int64_t output = window->output[axis] = window->input[axis];
        int64_t stretched = output * window->stride[axis];
        int64_t full = stretched - window->stride[axis] + span_of(window, axis) + extra[axis];
        if (!check_extent(self, axis, wf_max(full, stretched)))
            return false;
        if (self->same)
            share_padding(self, axis, full - stretched);
        window->input[axis] =
            self->same ? stretched : full - window->padding[axis] - self->after[axis];
        if (window->input[axis] < 1) {
            wf_mistake(self->x->graph, WEFT_ERROR_SHAPE,
                       "%s: the padding leaves nothing of axis %d, for x %s", self->op,
                       axis_of_x(self, axis), wf_shape_text(&self->x->shape).text);
            return false;
        }
    }
    return check_volume(self, window->input);
}

/* ---- Convolution ---- */

static bool check_weight(const request *self, weft_tensor weight, int64_t groups, bool transposed) {
    weft_tensor x = self->x;
    int64_t channels = weft_dim(x, 1);
    if (groups < 1 || channels % groups != 0) {
        wf_mistake(x->graph, WEFT_ERROR_ARGUMENT,
                   "%s: groups is %" PRId64 ", which does not divide the %" PRId64 " channels of x",
                   self->op, groups, channels);
        return false;
    }
    bool fits = transposed
                    ? weft_dim(weight, 0) == channels
                    : weft_dim(weight, 1) == channels / groups && weft_dim(weight, 0) % groups == 0;
    if (!fits || weight->shape.rank != x->shape.rank) {
        wf_mistake(x->graph, WEFT_ERROR_SHAPE,
                   "%s: weight %s is not [%s, kernel...] for x %s with groups = %" PRId64, self->op,
                   wf_shape_text(&weight->shape).text,
                   transposed ? "channels, outputs / groups" : "outputs, channels / groups",
                   wf_shape_text(&x->shape).text, groups);
        return false;
    }
    return wf_check_dtype(self->op, "weight", weight, WEFT_F32);
}

static bool read_conv(request *self, weft_tensor weight, const weft_conv_options *given,
                      bool transposed) {
    return wf_check_image(self->op, self->x) &&
           check_weight(self, weight, given->groups ? given->groups : 1, transposed) &&
           read_options(self, "the kernel", axes_from(weight, 2), given);
}

static weft_tensor add_bias(const char *op, weft_tensor y, weft_tensor bias) {
    if (!bias || y->op == WF_FAILED || !wf_check_dtype(op, "bias", bias, WEFT_F32))
        return bias ? &y->graph->failed : y;
    if (bias->shape.rank != 1 || bias->count != weft_dim(y, 1))
        return wf_mistake(y->graph, WEFT_ERROR_SHAPE, "%s: bias must be [%" PRId64 "], not %s", op,
                          weft_dim(y, 1), wf_shape_text(&bias->shape).text);
    return weft_add(y, wf_per_channel(bias, y));
}

weft_tensor weft_convolve(weft_tensor x, weft_tensor weight, weft_tensor bias,
                          const weft_conv_options *options) {
    request self = {"convolve", x};
    WF_OPERANDS(self.op, x, weight, bias ? bias : x);
    const weft_conv_options given = options ? *options : (weft_conv_options){0};
    if (given.output_padding.rank != 0)
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT,
                          "convolve: output_padding is for a transposed convolution");
    if (!read_conv(&self, weight, &given, false) || !find_output(&self, false))
        return &x->graph->failed;
    weft_tensor y = wf_conv(flatten(x), flatten(weight), &self.window);
    return add_bias(self.op, wf_unflatten_image(y, self.rank, self.window.output), bias);
}

weft_tensor weft_convolve_transposed(weft_tensor x, weft_tensor weight, weft_tensor bias,
                                     const weft_conv_options *options) {
    request self = {"convolve_transposed", x};
    WF_OPERANDS(self.op, x, weight, bias ? bias : x);
    const weft_conv_options given = options ? *options : (weft_conv_options){0};
    int64_t extra[WF_WINDOW_RANK] = {0};
    if (!read_conv(&self, weight, &given, true) ||
        !read_list(&self, "output_padding", given.output_padding, 0, extra) ||
        !find_input(&self, extra))
        return &x->graph->failed;
    weft_tensor y = wf_conv_transposed(flatten(x), flatten(weight), &self.window);
    return add_bias(self.op, wf_unflatten_image(y, self.rank, self.window.input), bias);
}

/* ---- Pooling ---- */

static bool read_pool(request *self, weft_shape size, weft_pool_options given) {
    if (!wf_check_image(self->op, self->x))
        return false;
    weft_conv_options sliding = {given.stride.rank ? given.stride : size,
                                 given.dilation,
                                 given.padding,
                                 given.padding_after,
                                 given.same,
                                 .groups = weft_dim(self->x, 1)};
    if (size.rank == 0)
        wf_mistake(self->x->graph, WEFT_ERROR_ARGUMENT, "%s: window is an empty list", self->op);
    if (!read_options(self, "window", size, &sliding) ||
        !find_output(self, given.ceil_mode && !given.same))
        return false;
    for (int axis = 0; axis < WF_WINDOW_RANK; axis++) {
        int64_t padding = wf_max(self->window.padding[axis], self->after[axis]);
        if (padding >= span_of(&self->window, axis))
            wf_mistake(self->x->graph, WEFT_ERROR_ARGUMENT,
                       "%s: a padding of %" PRId64 " holds a whole window on axis %d", self->op,
                       padding, axis_of_x(self, axis));
    }
    return self->x->graph->status == WEFT_OK;
}

weft_tensor weft_max_pool(weft_tensor x, weft_shape window, const weft_pool_options *options) {
    request self = {"max_pool", x};
    WF_OPERANDS(self.op, x);
    /* The two commute, and then the gradient keeps only the smaller tensor. */
    if (x->op == WF_RELU)
        return weft_relu(weft_max_pool(x->inputs[0], window, options));
    if (!read_pool(&self, window, options ? *options : (weft_pool_options){0}))
        return &x->graph->failed;
    return wf_unflatten_image(wf_dilate(flatten(x), NULL, &self.window), self.rank,
                              self.window.output);
}

weft_tensor weft_grey_dilation(weft_tensor x, weft_tensor weight,
                               const weft_pool_options *options) {
    request self = {"grey_dilation", x};
    WF_OPERANDS(self.op, x, weight);
    weft_pool_options given = options ? *options : (weft_pool_options){0};
    if (given.stride.rank == 0)
        given.stride = WEFT_SHAPE(1);
    if (weight->shape.rank != x->shape.rank - 1 || weft_dim(weight, 0) != weft_dim(x, 1))
        return wf_mistake(x->graph, WEFT_ERROR_SHAPE,
                          "grey_dilation: weight %s is not [channels, window...] for x %s",
                          wf_shape_text(&weight->shape).text, wf_shape_text(&x->shape).text);
    if (!wf_check_dtype(self.op, "weight", weight, WEFT_F32) ||
        !read_pool(&self, axes_from(weight, 1), given))
        return &x->graph->failed;
    weight = weft_reshape(weight, WEFT_SHAPE(weft_dim(x, 1), 1, wf_volume(self.window.kernel)));
    return wf_unflatten_image(wf_dilate(flatten(x), weight, &self.window), self.rank,
                              self.window.output);
}

static weft_tensor window_sums(weft_tensor x, const wf_window *window) {
    weft_shape shape = WEFT_SHAPE(weft_dim(x, 1), 1, wf_volume(window->kernel));
    return wf_conv(x, weft_full(x->graph, WEFT_F32, shape, 1), window);
}

/* How many elements each window counts. */
static weft_tensor window_counts(const request *self, bool exclude_padding) {
    weft_graph *graph = self->x->graph;
    wf_window window = self->window;
    window.groups = 1;
    bool all_whole = true;
    for (int axis = 0; axis < WF_WINDOW_RANK; axis++) {
        if (!exclude_padding) {
            window.input[axis] += window.padding[axis] + self->after[axis];
            window.padding[axis] = 0;
        }
        int64_t end = (window.output[axis] - 1) * window.stride[axis] + span_of(&window, axis);
        all_whole = all_whole && window.padding[axis] == 0 && end <= window.input[axis];
    }
    if (all_whole || !check_volume(self, window.input))
        return weft_scalar(graph, (double)wf_volume(window.kernel));
    weft_shape shape = WEFT_SHAPE(1, 1, wf_volume(window.input));
    weft_tensor ones = weft_full(graph, WEFT_F32, shape, 1);
    return window_sums(ones, &window);
}

weft_tensor weft_average_pool(weft_tensor x, weft_shape window, const weft_pool_options *options) {
    request self = {"average_pool", x};
    WF_OPERANDS(self.op, x);
    const weft_pool_options given = options ? *options : (weft_pool_options){0};
    if (!read_pool(&self, window, given))
        return &x->graph->failed;
    weft_tensor counts = window_counts(&self, given.exclude_padding);
    return wf_unflatten_image(weft_div(window_sums(flatten(x), &self.window), counts), self.rank,
                              self.window.output);
}
