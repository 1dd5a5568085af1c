/* RNN, GRU and LSTM. The products with the input are taken at once. */
#include <math.h>

#include "base/text.h"
#include "onnx/ops/quantize.h"

enum {
    X,
    W,
    R,
    B,
    LENGTHS,
    FIRST_HIDDEN,
    FIRST_CELL,
    PEEPHOLES,
    /* Of DynamicQuantizeLSTM, whose W and R are transposed. A zero point follows each. */
    W_SCALE,
    R_SCALE = W_SCALE + 2
};

/* Each number is how many gates it has. */
typedef enum cell_kind {
    RNN = 1,
    GRU = 3,
    LSTM = 4
} cell_kind;

enum {
    MOST_ACTIVATIONS = 3 /* in one direction */
};

typedef enum function {
    SIGMOID,
    TANH,
    RELU,
    SOFTSIGN,
    SOFTPLUS,
    /* These take an alpha, */
    LEAKY_RELU,
    THRESHOLDED_RELU,
    ELU,
    /* and these a beta too. */
    AFFINE,
    SCALED_TANH,
    HARD_SIGMOID,
    FUNCTION_COUNT
} function;

typedef struct activation {
    function function;
    double alpha, beta;
} activation;

static const struct {
    const char *name;
    double alpha, beta;
    weft_tensor (*plain)(weft_tensor x);
} functions[FUNCTION_COUNT] = {
    [SIGMOID] = {"sigmoid", .plain = weft_sigmoid},
    [TANH] = {"tanh", .plain = weft_tanh},
    [RELU] = {"relu", .plain = weft_relu},
    [SOFTSIGN] = {"softsign", .plain = wf_onnx_softsign},
    [SOFTPLUS] = {"softplus", .plain = weft_softplus},
    [LEAKY_RELU] = {"leakyrelu", 0.01},
    [THRESHOLDED_RELU] = {"thresholdedrelu", 1},
    [ELU] = {"elu", 1},
    [AFFINE] = {"affine", 1, 0},
    [SCALED_TANH] = {"scaledtanh", 1, 1},
    [HARD_SIGMOID] = {"hardsigmoid", 0.2, 0.5},
};

/* [features, gates * width]. With a scale it has levels, and what it multiplies is quantized too.
 */
typedef struct matrix {
    weft_tensor x, scale;
} matrix;

/* One direction of the node. */
typedef struct layer {
    const wf_call *call;
    cell_kind kind;
    int direction;
    int64_t width;
    activation activations[MOST_ACTIVATIONS];
    matrix weight; /* of the state */
    weft_tensor bias;
    weft_tensor x; /* the input's share of each gate, as [time, batch, gates * width] */
    bool is_backward;
} layer;

/* Each is [batch, width]. */
typedef struct state {
    weft_tensor hidden, cell;
} state;

/* ---- Activations ---- */

static function function_named(const wf_call *call, const char *name) {
    for (int index = 0; index < FUNCTION_COUNT; index++) {
        size_t at = 0;
        while (name[at] && wf_ascii_lower(name[at]) == functions[index].name[at])
            at++;
        if (!name[at] && !functions[index].name[at])
            return (function)index;
    }
    wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED, "Weft does not support the activation %s",
               name);
    return TANH;
}

/* The lists hold numbers only for the functions that take them. */
static double next_number(const wf_call *call, const char *list, int *used, double otherwise) {
    const wf_onnx_attribute *numbers = wf_call_attribute(call, list);
    return numbers && *used < numbers->floats.count ? numbers->floats.items[(*used)++] : otherwise;
}

static void read_activations(layer *self) {
    const wf_onnx_attribute *names = wf_call_attribute(self->call, "activations");
    int count = self->kind == RNN ? 1 : (int)self->kind - 1, alphas = 0, betas = 0;
    for (int i = 0; i < count * (self->direction + 1); i++) {
        activation one = {i % count == 0 && self->kind != RNN ? SIGMOID : TANH};
        if (names && i < names->texts.count)
            one.function = function_named(self->call, names->texts.items[i]);
        if (one.function >= LEAKY_RELU)
            one.alpha =
                next_number(self->call, "activation_alpha", &alphas, functions[one.function].alpha);
        if (one.function >= AFFINE)
            one.beta =
                next_number(self->call, "activation_beta", &betas, functions[one.function].beta);
        self->activations[i % count] = one;
    }
}

static weft_tensor apply(const activation *how, weft_tensor x) {
    switch (how->function) {
    case LEAKY_RELU:
        return weft_leaky_relu(x, how->alpha);
    case THRESHOLDED_RELU:
        return wf_fill(x, wf_below(x, how->alpha), 0);
    case ELU:
        return weft_elu(x, how->alpha);
    case AFFINE:
        return weft_add_scalar(weft_mul_scalar(x, how->alpha), how->beta);
    case SCALED_TANH:
        return weft_mul_scalar(weft_tanh(weft_mul_scalar(x, how->beta)), how->alpha);
    case HARD_SIGMOID:
        return weft_clamp(weft_add_scalar(weft_mul_scalar(x, how->alpha), how->beta), 0, 1);
    default:
        return functions[how->function].plain(x);
    }
}

static weft_tensor activate(const layer *self, int index, weft_tensor x) {
    double clip = wf_call_float(self->call, "clip", INFINITY);
    return apply(&self->activations[index], isinf(clip) ? x : weft_clamp(x, -clip, clip));
}

/* ---- One step, given the input's share of each gate ---- */

static weft_tensor gates(const layer *self, weft_tensor x, int first, int count) {
    return weft_slice(x, -1, first * self->width, (first + count) * self->width, 1);
}

static weft_tensor multiply(const layer *self, weft_tensor x, matrix weight) {
    return weight.scale ? wf_call_dynamic_product(self->call, x, weight.x, weight.scale)
                        : weft_matmul(x, weight.x);
}

static weft_tensor recur(const layer *self, weft_tensor hidden, int first, int count) {
    const matrix part = {gates(self, self->weight.x, first, count), self->weight.scale};
    return weft_add(multiply(self, hidden, part), gates(self, self->bias, first, count));
}

/* This direction's part of an input, or NULL. */
static weft_tensor own(const layer *self, int input, int axis) {
    weft_tensor x = wf_call_input(self->call, input);
    return x ? wf_onnx_pick(x, axis, self->direction) : NULL;
}

static state step_gru(const layer *self, weft_tensor x, state old) {
    enum {
        UPDATE,
        RESET,
        NEW
    };
    bool resets_after = wf_call_int(self->call, "linear_before_reset", 0);
    weft_tensor shares = recur(self, old.hidden, 0, resets_after ? GRU : NEW);
    weft_tensor opened[NEW];
    for (int gate = 0; gate < NEW; gate++)
        opened[gate] =
            activate(self, 0, weft_add(gates(self, x, gate, 1), gates(self, shares, gate, 1)));
    weft_tensor kept = resets_after ? weft_mul(opened[RESET], gates(self, shares, NEW, 1))
                                    : recur(self, weft_mul(opened[RESET], old.hidden), NEW, 1);
    weft_tensor fresh = activate(self, 1, weft_add(gates(self, x, NEW, 1), kept));
    return (state){weft_add(weft_mul(wf_one_minus(opened[UPDATE]), fresh),
                            weft_mul(opened[UPDATE], old.hidden))};
}

static weft_tensor lstm_gate(const layer *self, weft_tensor sums, int gate, weft_tensor cell) {
    weft_tensor peepholes = own(self, PEEPHOLES, 0), sum = gates(self, sums, gate, 1);
    return activate(
        self, 0, peepholes ? weft_add(sum, weft_mul(gates(self, peepholes, gate, 1), cell)) : sum);
}

static state step_lstm(const layer *self, weft_tensor x, state old) {
    enum {
        IN,
        OUT,
        FORGET,
        NEW
    };
    weft_tensor sums = weft_add(x, recur(self, old.hidden, 0, LSTM));
    weft_tensor in = lstm_gate(self, sums, IN, old.cell);
    weft_tensor forget = wf_call_int(self->call, "input_forget", 0)
                             ? wf_one_minus(in)
                             : lstm_gate(self, sums, FORGET, old.cell);
    weft_tensor cell = weft_add(weft_mul(forget, old.cell),
                                weft_mul(in, activate(self, 1, gates(self, sums, NEW, 1))));
    return (state){weft_mul(lstm_gate(self, sums, OUT, cell), apply(&self->activations[2], cell)),
                   cell};
}

static state step(const layer *self, weft_tensor x, state old) {
    if (self->kind == RNN)
        return (state){activate(self, 0, weft_add(x, recur(self, old.hidden, 0, RNN)))};
    return (self->kind == GRU ? step_gru : step_lstm)(self, x, old);
}

/* ---- The whole sequence ---- */

static weft_tensor own_or_zeros(const layer *self, int input, int axis, weft_shape shape) {
    weft_tensor x = own(self, input, axis);
    return x ? weft_reshape(x, shape) : weft_full(self->call->graph, WEFT_F32, shape, 0);
}

static matrix own_matrix(const layer *self, int input, int scale_input) {
    weft_tensor x = own(self, input, 0), scale = own(self, scale_input, 0);
    if (!scale)
        return (matrix){weft_transpose(x, 0, 1)};
    weft_tensor zero = own(self, scale_input + 1, 0);
    return (matrix){weft_cast(zero ? weft_sub(x, zero) : x, WEFT_F32), scale};
}

/* Gives the result at `time`. Past the end of its sequence a state stays as it is, so a backward
 * pass starts at that end. */
static weft_tensor advance(const layer *self, weft_tensor x, weft_tensor time, state *now) {
    const state old = *now;
    *now = step(self, x, old);
    weft_tensor result = now->hidden, lengths = wf_call_input(self->call, LENGTHS);
    if (!lengths)
        return result;
    weft_tensor goes_on = weft_less(time, wf_onnx_along(lengths, 0, 2));
    now->hidden = weft_where(goes_on, now->hidden, old.hidden);
    now->cell = now->cell ? weft_where(goes_on, now->cell, old.cell) : NULL;
    return wf_fill(result, weft_logical_not(goes_on), 0);
}

static bool trace_turn(void *user, weft_tensor turn, weft_tensor *states, weft_tensor *slices) {
    const layer *self = user;
    weft_tensor time = self->is_backward
                           ? weft_add_scalar(weft_neg(turn), (double)weft_dim(self->x, 0) - 1)
                           : turn;
    state now = {states[0], self->kind == LSTM ? states[1] : NULL};
    slices[0] = advance(self, weft_gather(self->x, 0, time), time, &now);
    states[0] = now.hidden;
    if (self->kind == LSTM)
        states[1] = now.cell;
    return true;
}

static weft_tensor write_out(const layer *self, state *now) {
    const wf_call *call = self->call;
    const int64_t length = weft_dim(self->x, 0);
    weft_tensor *results = WF_ROOM(call->tracer, weft_tensor, length);
    for (int64_t turn = 0; turn < length && results && wf_onnx_step(call->tracer); turn++) {
        int64_t time = self->is_backward ? length - 1 - turn : turn;
        results[time] = advance(self, wf_onnx_pick(self->x, 0, time),
                                weft_full(call->graph, WEFT_I32, WEFT_SCALAR, (double)time), now);
    }
    WF_STOP_IF_FAILED(call);
    if (length == 0)
        return weft_full(call->graph, WEFT_F32, WEFT_SHAPE(0, weft_dim(self->x, 1), self->width),
                         0);
    return weft_stack(results, (int)length, 0);
}

/* For x [time, batch, features], gives [time, batch, width] and leaves the last state. */
static weft_tensor run_layer(layer *self, weft_tensor x, state *now) {
    weft_tensor biases =
        own_or_zeros(self, B, 0, WEFT_SHAPE(2 * (int64_t)self->kind * self->width));
    self->weight = own_matrix(self, R, R_SCALE);
    self->bias = gates(self, biases, self->kind, self->kind);
    self->x = weft_add(multiply(self, x, own_matrix(self, W, W_SCALE)),
                       gates(self, biases, 0, self->kind));
    weft_tensor states[] = {now->hidden, now->cell}, all;
    const wf_onnx_loop loop = {weft_dim(x, 0), states, self->kind == LSTM ? 2 : 1, &all, 1,
                               trace_turn,     self};
    if (!wf_onnx_replay(self->call->tracer, &loop))
        return write_out(self, now);
    *now = (state){states[0], states[1]};
    return self->is_backward ? weft_flip(all, 0) : all;
}

static weft_tensor recurrent(wf_call *call) {
    enum {
        FORWARD,
        REVERSE,
        BOTH
    };
    cell_kind kind = (cell_kind)call->node->op->variant;
    int way = wf_call_choice(call, "direction", "forward reverse bidirectional");
    int batch_first = wf_call_int(call, "layout", 0) != 0, directions = way == BOTH ? 2 : 1;
    weft_tensor x = wf_call_input(call, X);
    bool is_quantized = call->node->op->attributes;
    if (is_quantized != (wf_call_input(call, W_SCALE) && wf_call_input(call, R_SCALE)))
        return wf_call_fail(call, "only quantized weights have scales, and they need them");
    int64_t width = weft_dim(wf_call_input(call, R), is_quantized ? 1 : 2);
    wf_call_check_rank(call, "X", x, 3, 3);
    for (int input = W; input <= R; input++) {
        int64_t features = input == W ? weft_dim(x, 2) : width;
        wf_call_check_shape(call, input == W ? "W" : "R", input,
                            is_quantized ? WEFT_SHAPE(directions, features, kind * width)
                                         : WEFT_SHAPE(directions, kind * width, features));
    }
    WF_STOP_IF_FAILED(call);
    x = batch_first ? weft_transpose(x, 0, 1) : x;
    weft_tensor all[2], hidden[2], cells[2];
    for (int direction = 0; direction < directions; direction++) {
        layer self = {call, kind, direction, width,
                      .is_backward = way == REVERSE || direction == 1};
        read_activations(&self);
        weft_shape shape = WEFT_SHAPE(weft_dim(x, 1), width);
        state now = {own_or_zeros(&self, FIRST_HIDDEN, batch_first, shape),
                     own_or_zeros(&self, FIRST_CELL, batch_first, shape)};
        all[direction] = run_layer(&self, x, &now);
        hidden[direction] = now.hidden;
        cells[direction] = now.cell;
    }
    wf_call_give(call, 1, weft_stack(hidden, directions, batch_first), NULL);
    if (kind == LSTM)
        wf_call_give(call, 2, weft_stack(cells, directions, batch_first), NULL);
    weft_tensor y = weft_stack(all, directions, 1);
    return batch_first ? weft_permute(y, WEFT_AXES(2, 0, 1, 3)) : y;
}

const wf_onnx_op wf_onnx_recurrent_ops[] = {
    {"RNN", 3, recurrent, .variant = RNN},
    {"GRU", 3, recurrent, .variant = GRU},
    {"LSTM", 3, recurrent, .variant = LSTM},
    {WF_CONTRIB("DynamicQuantizeLSTM"), 3, recurrent, .variant = LSTM,
     "activation_alpha activation_beta activations clip direction hidden_size input_forget",
     R_SCALE + 2},
    {0},
};
