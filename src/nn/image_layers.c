#include <inttypes.h>
#include <math.h>

#include "graph/window.h"
#include "nn/layers.h"
#include "weft/image_nn.h"

#define DEFAULT_MOMENTUM 0.1
#define DEFAULT_RESPONSE_ALPHA 1e-4
#define DEFAULT_RESPONSE_BETA 0.75

static const weft_init zeros = {WEFT_INIT_CONSTANT, 0};
static const weft_init ones = {WEFT_INIT_CONSTANT, 1};

static double or_default(double given, double standard) {
    return given != 0 ? given : standard;
}

static weft_tensor conv_layer(bool transposed, weft_tensor x, const char *name, int64_t channels,
                              weft_shape kernel, const weft_conv_options *options,
                              const weft_linear_options *parameters) {
    const char *op = transposed ? "conv_transposed" : "conv";
    WF_OPERANDS(op, x);
    const weft_linear_options given = parameters ? *parameters : (weft_linear_options){0};
    int64_t groups = options && options->groups ? options->groups : 1;
    int rank = x->shape.rank - 2;
    int64_t extents[WF_WINDOW_RANK] = {1, 1, 1};
    if (!wf_check_image(op, x) ||
        !wf_check_per_axis(x->graph, op, "kernel", &kernel, rank, 1, extents))
        return &x->graph->failed;
    int64_t from = weft_dim(x, 1);
    if (groups < 1 || channels < 0 || from % groups != 0 || channels % groups != 0)
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT,
                          "%s: cannot go from %" PRId64 " to %" PRId64
                          " channels with groups = %" PRId64,
                          op, from, channels, groups);
    weft_shape shape =
        transposed ? WEFT_SHAPE(from, channels / groups) : WEFT_SHAPE(channels, from / groups);
    double fan_in = (double)wf_max(shape.dims[1], 1);
    for (int axis = WF_WINDOW_RANK - rank; axis < WF_WINDOW_RANK; axis++) {
        shape = wf_shape_append(shape, extents[axis]);
        fan_in *= (double)extents[axis];
    }
    weft_init standard = {WEFT_INIT_UNIFORM, 1 / sqrt(fan_in)};
    weft_tensor weight =
        wf_layer_parameter(x->graph, name, "weight", shape, given.weight, standard);
    weft_tensor bias = given.no_bias
                           ? NULL
                           : wf_layer_parameter(x->graph, name, "bias", WEFT_SHAPE(channels),
                                                given.bias, standard);
    return (transposed ? weft_convolve_transposed : weft_convolve)(x, weight, bias, options);
}

weft_tensor weft_conv(weft_tensor x, const char *name, int64_t channels, weft_shape kernel,
                      const weft_conv_options *options, const weft_linear_options *parameters) {
    return conv_layer(false, x, name, channels, kernel, options, parameters);
}

weft_tensor weft_conv_transposed(weft_tensor x, const char *name, int64_t channels,
                                 weft_shape kernel, const weft_conv_options *options,
                                 const weft_linear_options *parameters) {
    return conv_layer(true, x, name, channels, kernel, options, parameters);
}

/* ---- Norms ---- */

static bool check_channels(const char *op, weft_tensor x) {
    if (x->shape.rank < 2)
        wf_mistake(x->graph, WEFT_ERROR_SHAPE, "%s: x must be [batch, channels, ...], not %s", op,
                   wf_shape_text(&x->shape).text);
    return x->shape.rank >= 2 && wf_check_dtype(op, "x", x, WEFT_F32);
}

/* As [batch, channels, all else]. */
static weft_tensor by_channel(weft_tensor x) {
    return weft_reshape(x, wf_shape_around(&x->shape, 1));
}

static weft_tensor channel_parameter(weft_tensor x, const char *layer, const char *name,
                                     weft_init init) {
    return wf_layer_parameter(x->graph, layer, name, WEFT_SHAPE(weft_dim(x, 1)), init, init);
}

static weft_tensor channel_means(weft_tensor x) {
    return weft_mean(by_channel(x), WEFT_AXES(0, 2), false);
}

typedef struct statistics {
    weft_tensor mean, variance;
} statistics;

static void move_towards(weft_tensor state, weft_tensor value, double share) {
    weft_assign(state, weft_add(weft_mul_scalar(state, 1 - share), weft_mul_scalar(value, share)));
}

/* Declares the running statistics. If there is a batch's, each run moves them towards those. */
static statistics track(weft_tensor x, const char *name, const statistics *batch, double momentum) {
    weft_graph *graph = x->graph;
    weft_shape shape = WEFT_SHAPE(weft_dim(x, 1));
    weft_scope_begin(graph, name, -1);
    statistics running;
    running.mean = weft_state(graph, "running_mean", WEFT_F32, shape, &zeros);
    running.variance = weft_state(graph, "running_var", WEFT_F32, shape, &ones);
    weft_tensor batches = weft_state(graph, "num_batches_tracked", WEFT_I32, WEFT_SCALAR, &zeros);
    weft_scope_end(graph);
    if (batch) {
        double samples = (double)x->count / (double)wf_max(shape.dims[0], 1);
        move_towards(running.mean, batch->mean, momentum);
        move_towards(running.variance, weft_mul_scalar(batch->variance, samples / (samples - 1)),
                     momentum);
        weft_assign(batches, weft_add_scalar(batches, 1));
    }
    return running;
}

weft_tensor weft_batch_norm(weft_tensor x, const char *name, bool training,
                            const weft_batch_norm_options *options) {
    WF_OPERANDS("batch_norm", x);
    const weft_batch_norm_options given = options ? *options : (weft_batch_norm_options){0};
    if (!check_channels("batch_norm", x))
        return &x->graph->failed;
    if (!(given.epsilon >= 0 && given.momentum >= 0 && given.momentum <= 1))
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT,
                          "batch_norm: epsilon is %g and momentum %g, but neither may be negative, "
                          "nor momentum above 1",
                          given.epsilon, given.momentum);
    if (training && x->count < 2 * weft_dim(x, 1))
        return wf_mistake(x->graph, WEFT_ERROR_SHAPE,
                          "batch_norm: training needs two or more values a channel, but x is %s",
                          wf_shape_text(&x->shape).text);
    weft_tensor weight = channel_parameter(x, name, "weight", ones);
    weft_tensor shift = channel_parameter(x, name, "bias", zeros);
    statistics used = training ? (statistics){channel_means(x)} : track(x, name, NULL, 0);
    weft_tensor centre = weft_stop_gradient(used.mean);
    weft_tensor centred = weft_sub(x, wf_per_channel(centre, x));
    if (training) {
        used.variance = channel_means(weft_square(centred));
        track(x, name, &used, or_default(given.momentum, DEFAULT_MOMENTUM));
    }
    double epsilon = or_default(given.epsilon, WF_DEFAULT_NORM_EPSILON);
    weft_tensor scale = weft_mul(weight, weft_rsqrt(weft_add_scalar(used.variance, epsilon)));
    /* This is zero, and carries the mean's gradient, which then shares the bias's sum over x. */
    if (training)
        shift = weft_sub(shift, weft_mul(weft_sub(used.mean, centre), scale));
    return weft_add(weft_mul(centred, wf_per_channel(scale, x)), wf_per_channel(shift, x));
}

weft_tensor weft_group_norm(weft_tensor x, const char *name, int64_t groups,
                            const weft_norm_options *options) {
    WF_OPERANDS("group_norm", x);
    const weft_norm_options given = options ? *options : (weft_norm_options){0};
    if (!check_channels("group_norm", x))
        return &x->graph->failed;
    if (groups < 1 || weft_dim(x, 1) % groups != 0)
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT,
                          "group_norm: groups is %" PRId64
                          ", which does not divide the channels of x %s",
                          groups, wf_shape_text(&x->shape).text);
    weft_shape rows =
        WEFT_SHAPE(weft_dim(x, 0), groups, wf_shape_span(&x->shape, 1, x->shape.rank) / groups);
    weft_tensor y =
        weft_standardize(weft_reshape(x, rows), or_default(given.epsilon, WF_DEFAULT_NORM_EPSILON));
    y = weft_mul(weft_reshape(y, x->shape),
                 wf_per_channel(channel_parameter(x, name, "weight", ones), x));
    if (given.no_bias)
        return y;
    return weft_add(y, wf_per_channel(channel_parameter(x, name, "bias", zeros), x));
}

weft_tensor weft_local_response_norm(weft_tensor x, int64_t size,
                                     const weft_local_response_options *options) {
    WF_OPERANDS("local_response_norm", x);
    const weft_local_response_options given = options ? *options : (weft_local_response_options){0};
    if (!check_channels("local_response_norm", x))
        return &x->graph->failed;
    if (size < 1)
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT,
                          "local_response_norm: size is %" PRId64 ", not 1 or more", size);
    weft_shape around = wf_shape_around(&x->shape, 1);
    weft_shape planes = WEFT_SHAPE(around.dims[0], 1, around.dims[1], around.dims[2]);
    weft_pool_options across = {.stride = WEFT_SHAPE(1), .same = WEFT_PADDING_SAME_LOWER};
    weft_tensor means =
        weft_average_pool(weft_reshape(weft_square(x), planes), WEFT_SHAPE(size, 1), &across);
    weft_tensor base = weft_mul_scalar(weft_reshape(means, x->shape),
                                       or_default(given.alpha, DEFAULT_RESPONSE_ALPHA));
    base = weft_add_scalar(base, or_default(given.k, 1));
    double beta = or_default(given.beta, DEFAULT_RESPONSE_BETA);
    return weft_mul(x, weft_exp(weft_mul_scalar(weft_log(base), -beta)));
}
