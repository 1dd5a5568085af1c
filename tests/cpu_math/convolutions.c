#include <math.h>

#include "trial.h"

/* x, y and the weights, in that order. */
typedef struct sides {
    int64_t shapes[3][3];
    float *values[3];
} sides;

static int result_of(wf_op op) {
    return op == WF_CONV ? 1 : op == WF_CONV_TRANSPOSED ? 0 : 2;
}

static sides sides_of(const wf_convolution *c) {
    const wf_window *w = c->window;
    return (sides){{{c->batch, c->x_channels, wf_volume(w->input)},
                    {c->batch, c->y_channels, wf_volume(w->output)},
                    {c->y_channels, c->x_channels / w->groups, wf_volume(w->kernel)}}};
}

/* The position in x that a tap of an output meets, or -1. */
static int64_t position_met(const wf_window *w, int64_t output, int64_t tap) {
    int64_t position = 0;
    for (int64_t axis = WF_ROW_AXIS, unit = 1; axis >= 0; unit *= w->input[axis--]) {
        int64_t at = output % w->output[axis] * w->stride[axis] +
                     tap % w->kernel[axis] * w->dilation[axis] - w->padding[axis];
        if (at < 0 || at >= w->input[axis])
            return -1;
        position += at * unit;
        output /= w->output[axis];
        tap /= w->kernel[axis];
    }
    return position;
}

/* All three ops add up the same triples: the product of two of them goes to the third. */
static void add_triples(const wf_convolution *c, const sides *s, double *result) {
    int64_t inputs = s->shapes[0][2], outputs = s->shapes[1][2];
    int64_t channels = s->shapes[2][1], taps = s->shapes[2][2];
    int to = result_of(c->op), first = (to + 1) % 3, second = (to + 2) % 3;
    for (int64_t pair = 0; pair < outputs * taps; pair++) {
        int64_t input = position_met(c->window, pair / taps, pair % taps);
        for (int64_t plane = 0; input >= 0 && plane < c->batch * c->y_channels; plane++)
            for (int64_t i = 0; i < channels; i++) {
                int64_t group = plane / (c->y_channels / c->window->groups);
                int64_t at[] = {(group * channels + i) * inputs + input,
                                plane * outputs + pair / taps,
                                (plane % c->y_channels * channels + i) * taps + pair % taps};
                result[at[to]] +=
                    (double)s->values[first][at[first]] * s->values[second][at[second]];
            }
    }
}

static void convolve(wf_pool *pool, const void *problem, float *result) {
    wf_convolution c = *(const wf_convolution *)problem;
    sides s = sides_of(&c);
    const int64_t *shape = s.shapes[result_of(c.op)];
    collector into = {result, c.result.data, shape[1], shape[2]};
    c.result = collect(pool, &into);
    if (c.op == WF_CONV_TRANSPOSED)
        c.result.data = into.room;
    wf_cpu_convolve(pool, &c);
}

static void check(wf_window w, int64_t batch, int64_t x_channels, int64_t y_channels) {
    const wf_op ops[] = {WF_CONV, WF_CONV_TRANSPOSED, WF_CONV_WEIGHTS};
    for (size_t i = 0; i < WF_COUNT(ops); i++) {
        wf_convolution c = {ops[i], &w, batch, x_channels * w.groups, y_channels * w.groups};
        sides s = sides_of(&c);
        for (int side = 0; side < 3; side++)
            s.values[side] = random_floats(wf_volume(s.shapes[side]));
        c.operands[0] = s.values[c.op != WF_CONV];
        c.operands[1] = s.values[c.op == WF_CONV_WEIGHTS ? 0 : 2];
        c.result.data = s.values[result_of(c.op)];
        int64_t count = wf_volume(s.shapes[result_of(c.op)]);
        double *expected = zeros(count, sizeof *expected);
        add_triples(&c, &s, expected);
        int64_t terms = c.op == WF_CONV_WEIGHTS
                            ? batch * wf_volume(w.output)
                            : wf_max(x_channels, y_channels) * wf_volume(w.kernel);
        expect(convolve, &c, expected, count, 2e-6 * sqrt((double)terms));
    }
}

static wf_window random_window(int axes, bool pointwise) {
    wf_window w = {.groups = random_in(1, 3)};
    for (int axis = 0; axis < WF_WINDOW_RANK; axis++) {
        bool used = axis >= WF_WINDOW_RANK - axes, slides = used && !pointwise;
        w.input[axis] = used ? random_in(1, axis == WF_ROW_AXIS ? 40 : 7) : 1;
        w.kernel[axis] = slides ? random_in(1, 4) : 1;
        w.stride[axis] = slides ? random_in(1, 3) : 1;
        w.dilation[axis] = slides ? random_in(1, 2) : 1;
        w.padding[axis] = slides ? random_in(0, 3) : 0;
        int64_t room = w.input[axis] + w.padding[axis] + (slides ? random_in(0, 3) : 0) -
                       (w.kernel[axis] - 1) * w.dilation[axis] - 1;
        w.output[axis] = wf_max(room, 0) / w.stride[axis] + 1;
    }
    return w;
}

void convolutions_of_any_window(void **state) {
    (void)state;
    for (int i = 0; i < 90; i++) {
        bool depthwise = i % 2;
        wf_window w = random_window(1 + i % 3, i % 7 == 0);
        int64_t batch = random_in(1, 3), x_channels = depthwise ? 1 : random_in(1, 9);
        check(w, batch, x_channels, depthwise ? 1 : random_in(1, 9));
    }
}

void convolutions_of_many_blocks(void **state) {
    (void)state;
    check((wf_window){{1, 9, 9}, {1, 3, 3}, {1, 9, 9}, {1, 1, 1}, {1, 1, 1}, {0, 1, 1}, 1}, 4, 60,
          50);
    check((wf_window){{1, 61, 41}, {1, 3, 3}, {1, 31, 21}, {1, 2, 2}, {1, 1, 1}, {0, 1, 1}, 1}, 2,
          3, 8);
    for (int64_t s = 1; s <= 2; s++)
        check(
            (wf_window){
                {1, 90 * s, 99 * s}, {1, 5, 5}, {1, 90, 99}, {1, s, s}, {1, 1, 1}, {0, 2, 2}, 3},
            1, 1, 1);
}
