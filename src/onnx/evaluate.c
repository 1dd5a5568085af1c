/* An interpreter of the primitives that shape arithmetic is made of. So each op has one builder,
 * whether its result goes to the device or decides a shape. For doubles, which only the host has,
 * it knows more of them, and takes any size. */
#include <float.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "graph/model.h"
#include "onnx/tracer.h"

enum {
    MOST_ELEMENTS = 1 << 14,
    DEEPEST = 256,
    MOST_PRODUCTS = INT32_MAX /* in a matmul of doubles, which then takes seconds */
};

typedef const double *const *operands;

static bool read_host_data(weft_tensor x, const void *data, double *values) {
    const weft_stored_tensor stored = {"", wf_stored_type_for(x->dtype)->name, x->shape, data,
                                       (size_t)x->count * weft_dtype_size(x->dtype)};
    return wf_onnx_to_doubles(&stored, values) == WEFT_OK;
}

static bool read_source(wf_onnx_run *run, weft_tensor x, double *values) {
    if (x->op == WF_DATA)
        return read_host_data(x, x->attributes.data, values);
    if (x->op == WF_VARIABLE) {
        /* No gradient reaches a parameter that only decides shapes, so it keeps its values. */
        const wf_variable *variable = x->attributes.data;
        return variable->info.role != WEFT_ROLE_STATE && variable->init.kind == WEFT_INIT_VALUES &&
               read_host_data(x, variable->init.data, values);
    }
    if (x->op != WF_INPUT || !run || x->id >= run->input_count)
        return false;
    run->decides[x->id] = true;
    return wf_onnx_to_doubles(&run->inputs[x->id], values) == WEFT_OK;
}

/* ---- Movement ---- */

/* Where element `index` of a view is in what it views. */
static int64_t source_of(weft_tensor view, int64_t index) {
    const weft_shape *from = &view->inputs[0]->shape;
    const wf_attributes *how = &view->attributes;
    if (view->op == WF_RESHAPE)
        return index;
    int64_t source = 0;
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        int64_t place = index % view->shape.dims[axis];
        index /= view->shape.dims[axis];
        int own =
            view->op == WF_PERMUTE ? (int)how->list[axis] : axis - (view->shape.rank - from->rank);
        if (view->op == WF_SLICE && axis == how->axis)
            place = how->start + place * how->step;
        if (own >= 0 && from->dims[own] > 1)
            source += place * wf_shape_span(from, own + 1, from->rank);
    }
    return source;
}

static bool gather(weft_tensor x, operands in, double *values, bool in_doubles) {
    int64_t rows = weft_dim(x->inputs[0], 1), picks = weft_dim(x, 1), inner = weft_dim(x, 2);
    for (int64_t i = 0; i < x->count; i++) {
        double row = in[1][i / inner % picks];
        if (row >= 0 && row < (double)rows)
            values[i] = in[0][(i / inner / picks * rows + (int64_t)row) * inner + i % inner];
        else if (!in_doubles)
            return false;
    }
    return true;
}

static bool place(weft_tensor x, operands in, double *values) {
    int64_t rows = weft_dim(x, 1), placed = weft_dim(x->inputs[1], 1), inner = weft_dim(x, 2);
    memcpy(values, in[0], (size_t)x->count * sizeof *values);
    for (int64_t i = 0; i < x->inputs[1]->count; i++) {
        int64_t row = x->attributes.start + i / inner % placed * x->attributes.step;
        values[(i / inner / placed * rows + row) * inner + i % inner] = in[1][i];
    }
    return true;
}

/* ---- Arithmetic ---- */

/* An integer keeps all its size. False where the device would not give the same. */
static bool round_to(weft_dtype dtype, double *value, bool in_doubles) {
    if (dtype == WEFT_F32 && in_doubles)
        return true;
    *value = dtype == WEFT_I32 ? trunc(*value) : wf_dtype_round(dtype, *value);
    return dtype != WEFT_I32 || isfinite(*value);
}

static double combined(weft_tensor x, double total, double next) {
    static const wf_op steps[] = {[WF_COMBINE_SUM] = WF_ADD,
                                  [WF_COMBINE_MAX] = WF_MAXIMUM,
                                  [WF_COMBINE_MIN] = WF_MINIMUM,
                                  [WF_COMBINE_PRODUCT] = WF_MUL};
    return wf_ops[steps[x->attributes.mode]].fold((const double[]){total, next});
}

static bool reduce(weft_tensor x, operands in, double *values, bool in_doubles) {
    int64_t length = weft_dim(x->inputs[0], 1), inner = weft_dim(x, 2);
    for (int64_t i = 0; i < x->count && length > 0; i++) {
        const double *line = in[0] + i / inner * length * inner + i % inner;
        values[i] = line[0];
        for (int64_t at = 1; at < length; at++)
            values[i] = combined(x, values[i], line[at * inner]);
        if (!round_to(x->dtype, &values[i], in_doubles))
            return false;
    }
    return true;
}

static double bitcast(weft_dtype to, double value) {
    union {
        int32_t integer;
        float number;
    } bits;
    if (to == WEFT_I32)
        bits.number = (float)(isfinite(value) ? fmin(fmax(value, -FLT_MAX), FLT_MAX) : value);
    else
        bits.integer = (int32_t)value;
    return to == WEFT_I32 ? (double)bits.integer : bits.number;
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double relu(double x) {
    return x < 0 ? 0 : x;
}

static double gelu(double x) {
    return x * erfc(-x / sqrt(2)) / 2;
}

static double gelu_tanh(double x) {
    const double cubic = 0.044715;
    return x * sigmoid(2 * sqrt(2 / WF_PI) * x * (1 + cubic * x * x));
}

static double (*const functions_of_doubles[WF_OP_COUNT])(double) = {
    [WF_EXPM1] = expm1, [WF_LOG1P] = log1p, [WF_ERF] = erf,
    [WF_SIN] = sin,     [WF_COS] = cos,     [WF_SIGMOID] = sigmoid,
    [WF_RELU] = relu,   [WF_GELU] = gelu,   [WF_GELU_TANH] = gelu_tanh};

static bool combine(weft_tensor x, const double *in, double *value, bool in_doubles) {
    bool reads_bits = x->op == WF_AND || x->op == WF_OR || x->op == WF_BITCAST;
    for (int i = 0; i < x->input_count && reads_bits; i++)
        if (x->inputs[i]->dtype == WEFT_I32 && wf_dtype_round(WEFT_I32, in[i]) != in[i])
            return false;
    if (x->op == WF_FMOD || x->op == WF_POW)
        *value = (x->op == WF_FMOD ? fmod : pow)(in[0], in[1]);
    else if (x->op == WF_ROUND)
        *value = nearbyint(in[0]);
    else if (x->op == WF_BITCAST)
        *value = bitcast(x->dtype, in[0]);
    else if (x->op == WF_STOP_GRADIENT || x->op == WF_WITH_SLOPE)
        *value = in[0];
    else if (wf_ops[x->op].fold)
        *value = wf_ops[x->op].fold(in);
    else if (in_doubles && x->op == WF_ATAN2)
        *value = atan2(in[0], in[1]);
    else if (in_doubles && functions_of_doubles[x->op])
        *value = functions_of_doubles[x->op](in[0]);
    else
        return false;
    return round_to(x->dtype, value, in_doubles);
}

/* ---- Anchors, for doubles ---- */

static bool multiply(weft_tensor x, operands in, double *values) {
    int64_t rows = weft_dim(x, 1), columns = weft_dim(x, 2), length = weft_dim(x->inputs[0], 2);
    if (x->count * length > MOST_PRODUCTS)
        return false;
    for (int64_t row = 0; row < x->count / columns; row++) {
        const double *right = in[1] + row / rows * length * columns;
        for (int64_t k = 0; k < length; k++)
            for (int64_t column = 0; column < columns; column++)
                values[row * columns + column] +=
                    in[0][row * length + k] * right[k * columns + column];
    }
    return true;
}

static bool scan(weft_tensor x, operands in, double *values) {
    int64_t length = weft_dim(x, 1), inner = weft_dim(x, 2);
    for (int64_t i = 0; i < x->count; i++)
        values[i] = i / inner % length == 0 ? in[0][i] : combined(x, values[i - inner], in[0][i]);
    return true;
}

static bool softmax(weft_tensor x, operands in, double *values) {
    int64_t length = weft_dim(x, 1);
    for (int64_t start = 0; start < x->count; start += length) {
        double peak = -DBL_MAX, total = 0;
        for (int64_t i = start; i < start + length; i++)
            peak = fmax(peak, in[0][i]);
        for (int64_t i = start; i < start + length; i++)
            total += values[i] = exp(in[0][i] - peak);
        for (int64_t i = start; i < start + length && total != 0; i++)
            values[i] /= total;
    }
    return true;
}

static bool standardize(weft_tensor x, operands in, double *values) {
    int64_t length = weft_dim(x, 1);
    for (int64_t start = 0; start < x->count; start += length) {
        double mean = 0, variance = 0;
        for (int64_t i = start; i < start + length && x->attributes.mode == WF_ABOUT_MEAN; i++)
            mean += in[0][i] / (double)length;
        for (int64_t i = start; i < start + length; i++)
            variance += (in[0][i] - mean) * (in[0][i] - mean) / (double)length;
        for (int64_t i = start; i < start + length; i++)
            values[i] = (in[0][i] - mean) / sqrt(variance + x->attributes.value);
    }
    return true;
}

static bool (*const anchors_of_doubles[WF_OP_COUNT])(weft_tensor, operands,
                                                     double *) = {[WF_MATMUL] = multiply,
                                                                  [WF_SCAN] = scan,
                                                                  [WF_SOFTMAX] = softmax,
                                                                  [WF_STANDARDIZE] = standardize};

/* ---- The walk ---- */

static bool compute(wf_onnx_run *run, weft_tensor x, operands in, double *values, bool in_doubles) {
    if (wf_class_of(x) == WF_CLASS_STORED)
        return read_source(run, x, values);
    if (x->op == WF_PLACE)
        return place(x, in, values);
    if (x->op == WF_GATHER || x->op == WF_REDUCE)
        return (x->op == WF_GATHER ? gather : reduce)(x, in, values, in_doubles);
    if (in_doubles && anchors_of_doubles[x->op])
        return anchors_of_doubles[x->op](x, in, values);
    for (int64_t i = 0; i < x->count; i++) {
        double scalars[WF_MAX_INPUTS] = {0};
        if (x->op == WF_CONSTANT || x->op == WF_IOTA) {
            values[i] = x->op == WF_IOTA ? (double)i : x->attributes.value;
        } else if (wf_class_of(x) == WF_CLASS_VIEW) {
            values[i] = in[0][source_of(x, i)];
        } else {
            if (wf_class_of(x) != WF_CLASS_ELEMENTWISE || wf_ops[x->op].special_inputs)
                return false;
            for (int input = 0; input < x->input_count; input++)
                scalars[input] = in[input][i];
            if (!combine(x, scalars, &values[i], in_doubles))
                return false;
        }
    }
    return true;
}

static const double *evaluate(wf_onnx_tracer *tracer, weft_tensor x, int first_double, int depth) {
    const wf_onnx_note *known = wf_onnx_note_of(tracer, x);
    if (!known || known->values)
        return known ? known->values : NULL;
    bool in_doubles = x->id >= first_double && !known->rounds;
    /* The device cannot stand in for the host where it cannot hold the values. */
    if ((x->count > MOST_ELEMENTS && x->id < first_double && !known->too_wide) || depth > DEEPEST)
        return NULL;
    static const double unused[1];
    const double *in[WF_MAX_INPUTS];
    for (int i = 0; i < WF_MAX_INPUTS; i++) {
        in[i] = x->inputs[i] && x->count > 0
                    ? evaluate(tracer, x->inputs[i], first_double, depth + 1)
                    : unused;
        if (!in[i])
            return NULL;
    }
    double *values = WF_ROOM(tracer, double, x->count);
    if (!values || (x->count > 0 && !compute(tracer->run, x, in, values, in_doubles)))
        return NULL;
    tracer->notes.items[x->id].values = values;
    return values;
}

const double *wf_onnx_evaluate(wf_onnx_tracer *tracer, weft_tensor x) {
    return tracer->graph->status == WEFT_OK ? evaluate(tracer, x, INT_MAX, 0) : NULL;
}

const double *wf_onnx_evaluate_doubles(wf_onnx_tracer *tracer, weft_tensor x, int first) {
    return tracer->graph->status == WEFT_OK ? evaluate(tracer, x, first, 0) : NULL;
}
