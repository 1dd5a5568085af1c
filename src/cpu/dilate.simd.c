/* Max pools and dilations, and their gradient. Both go over a channel's plane once for each tap. */
#include <math.h>
#include <string.h>

#include "cpu/functions.h"
#include "cpu/kernel.h"

/* The outputs of one row that meet the input at one tap. */
typedef struct meeting {
    int64_t output, input; /* the first of each, in its plane */
    int64_t count, stride;
    int32_t tap;
} meeting;

/* The planes of one channel of one image. */
typedef struct planes {
    const float *from, *weights;
    float *to;
    int32_t *choices;
} planes;

typedef void visitor(const planes *channel, meeting row);

static void visit_tap(const wf_window *window, int32_t tap, visitor *visit, const planes *channel) {
    int64_t shifts[WF_WINDOW_RANK], begins[WF_WINDOW_RANK], ends[WF_WINDOW_RANK], rest = tap;
    for (int axis = WF_ROW_AXIS; axis >= 0; rest /= window->kernel[axis--]) {
        int64_t shift =
            rest % window->kernel[axis] * window->dilation[axis] - window->padding[axis];
        shifts[axis] = shift;
        begins[axis] = wf_ceil_div(wf_max(-shift, 0), window->stride[axis]);
        ends[axis] =
            wf_min(wf_ceil_div(wf_max(window->input[axis] - shift, 0), window->stride[axis]),
                   window->output[axis]);
    }
    for (int64_t z = begins[0]; z < ends[0] && begins[2] < ends[2]; z++) {
        for (int64_t y = begins[1]; y < ends[1]; y++) {
            int64_t line = (z * window->stride[0] + shifts[0]) * window->input[1] +
                           y * window->stride[1] + shifts[1];
            visit(channel,
                  (meeting){(z * window->output[1] + y) * window->output[2] + begins[2],
                            line * window->input[2] + begins[2] * window->stride[2] + shifts[2],
                            ends[2] - begins[2], window->stride[2], tap});
        }
    }
}

static void visit_taps(const wf_window *window, visitor *visit, const planes *channel) {
    for (int32_t tap = 0; tap < wf_volume(window->kernel); tap++)
        visit_tap(window, tap, visit, channel);
}

/* The first `count` elements that lie a stride apart; at most a vector's. */
WF_INLINE wf_floats load_apart(const float *from, int64_t stride, int64_t count) {
    if (stride == 1)
        return wf_load_first(from, count);
    wf_floats x = {0};
    WF_UNROLL
    for (int lane = 0; lane < WF_LANES; lane++)
        x[lane] = from[wf_min(lane, count - 1) * stride];
    return x;
}

/* The first of equal values wins, and so does the first NaN. */
static void keep_greatest(const planes *channel, meeting row) {
    const float weight = channel->weights ? channel->weights[row.tap] : -0.0f;
    const float *from = channel->from + row.input;
    float *to = channel->to + row.output;
    int32_t *choices = channel->choices + row.output;
    for (int64_t i = 0, left = row.count; left > 0; i += WF_LANES, left -= WF_LANES) {
        wf_floats candidate = load_apart(from + i * row.stride, row.stride, left) + weight;
        wf_floats best = wf_load_first(to + i, left), tap = (wf_floats)(row.tap + (wf_ints){0});
        wf_ints is_better = ~(candidate <= best) & ~wf_is_nan_floats(best);
        wf_store_first(to + i, wf_select(is_better, candidate, best), left);
        wf_store_first(choices + i, wf_select(is_better, tap, wf_load_first(choices + i, left)),
                       left);
    }
}

static void dilate_planes(const wf_cpu_call *call, int64_t first, int64_t count) {
    const wf_cpu_kernel *kernel = call->kernel;
    const wf_window *window = kernel->attributes.window;
    const int64_t size = kernel->shape.dims[2], taps = wf_volume(window->kernel);
    const float *x = wf_dense_input(call, 0);
    const float *weights = kernel->input_count > 1 ? wf_dense_input(call, 1) : NULL;
    float *y = wf_result_buffer(call, 0);
    int32_t *choices = wf_result_buffer(call, 1);
    wf_best_loops()->ramp((wf_word *)y + first, wf_word_of(WEFT_F32, -INFINITY), 0, count);
    memset(choices + first, 0, (size_t)count * sizeof *choices);
    for (int64_t plane = first / size; plane < (first + count) / size; plane++)
        visit_taps(window, keep_greatest,
                   &(planes){x + plane * wf_volume(window->input),
                             weights ? weights + plane % kernel->shape.dims[1] * taps : NULL,
                             y + plane * size, choices + plane * size});
    wf_finish_elements(call, first, count);
}

/* A mask, and no branch, since choices cannot be foreseen. */
static void add_where_chosen(const planes *channel, meeting row) {
    for (int64_t i = 0, at = row.output; i < row.count; i++, at++) {
        uint32_t bits =
            ((const wf_word *)channel->from)[at] & -(uint32_t)(channel->choices[at] == row.tap);
        float share;
        memcpy(&share, &bits, sizeof share);
        channel->to[row.input + i * row.stride] += share;
    }
}

static void spread_planes(const wf_cpu_call *call, int64_t first, int64_t count) {
    const wf_window *window = call->kernel->attributes.window;
    const int64_t size = wf_volume(window->input), outputs = wf_volume(window->output);
    const float *y = wf_dense_input(call, 0);
    int32_t *choices = (int32_t *)wf_dense_input(call, 1);
    float *x = wf_result_buffer(call, 0);
    memset(x + first, 0, (size_t)count * sizeof *x);
    for (int64_t plane = first / size; plane < (first + count) / size; plane++)
        visit_taps(
            window, add_where_chosen,
            &(planes){y + plane * outputs, NULL, x + plane * size, choices + plane * outputs});
    wf_finish_elements(call, first, count);
}

void WF_VARIANT(wf_run_dilate)(wf_cpu_call *call) {
    const wf_cpu_kernel *kernel = call->kernel;
    wf_share_out(call, kernel->op == WF_DILATE ? dilate_planes : spread_planes, kernel->count,
                 kernel->shape.dims[2]);
}
