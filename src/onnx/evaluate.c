/* An interpreter of the primitives that shape arithmetic is made of. So each op has one builder,
 * whether its result goes to the device or decides a shape. */
#include <math.h>
#include <string.h>

#include "graph/model.h"
#include "onnx/tracer.h"

enum {
    MOST_ELEMENTS = 1 << 14,
    DEEPEST = 256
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

static bool gather(weft_tensor x, operands in, double *values) {
    int64_t rows = weft_dim(x->inputs[0], 1), picks = weft_dim(x, 1), inner = weft_dim(x, 2);
    for (int64_t i = 0; i < x->count; i++) {
        double row = in[1][i / inner % picks];
        if (row < 0 || row >= (double)rows)
            return false;
        values[i] = in[0][(i / inner / picks * rows + (int64_t)row) * inner + i % inner];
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
static bool round_to(weft_dtype dtype, double *value) {
    *value = dtype == WEFT_I32 ? trunc(*value) : wf_dtype_round(dtype, *value);
    return dtype != WEFT_I32 || isfinite(*value);
}

static bool reduce(weft_tensor x, operands in, double *values) {
    static const wf_op steps[] = {[WF_COMBINE_SUM] = WF_ADD,
                                  [WF_COMBINE_MAX] = WF_MAXIMUM,
                                  [WF_COMBINE_MIN] = WF_MINIMUM,
                                  [WF_COMBINE_PRODUCT] = WF_MUL};
    int64_t length = weft_dim(x->inputs[0], 1), inner = weft_dim(x, 2);
    for (int64_t i = 0; i < x->count && length > 0; i++) {
        const double *line = in[0] + i / inner * length * inner + i % inner;
        values[i] = line[0];
        for (int64_t at = 1; at < length; at++)
            values[i] = wf_ops[steps[x->attributes.mode]].fold(
                (const double[]){values[i], line[at * inner]});
        if (!round_to(x->dtype, &values[i]))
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
        bits.number = (float)value;
    else
        bits.integer = (int32_t)value;
    return to == WEFT_I32 ? (double)bits.integer : bits.number;
}

static bool combine(weft_tensor x, const double *in, double *value) {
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
    else
        return false;
    return round_to(x->dtype, value);
}

static bool compute(wf_onnx_run *run, weft_tensor x, operands in, double *values) {
    if (wf_class_of(x) == WF_CLASS_STORED)
        return read_source(run, x, values);
    if (x->op == WF_GATHER || x->op == WF_PLACE || x->op == WF_REDUCE)
        return (x->op == WF_GATHER ? gather : x->op == WF_PLACE ? place : reduce)(x, in, values);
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
            if (!combine(x, scalars, &values[i]))
                return false;
        }
    }
    return true;
}

static const double *evaluate(wf_onnx_tracer *tracer, weft_tensor x, int depth) {
    const wf_onnx_note *known = wf_onnx_note_of(tracer, x);
    if (!known || known->values)
        return known ? known->values : NULL;
    if (x->count > MOST_ELEMENTS || depth > DEEPEST)
        return NULL;
    static const double unused[1];
    const double *in[WF_MAX_INPUTS];
    for (int i = 0; i < WF_MAX_INPUTS; i++) {
        in[i] = x->inputs[i] && x->count > 0 ? evaluate(tracer, x->inputs[i], depth + 1) : unused;
        if (!in[i])
            return NULL;
    }
    double *values = WF_ROOM(tracer, double, x->count);
    if (!values || (x->count > 0 && !compute(tracer->run, x, in, values)))
        return NULL;
    tracer->notes.items[x->id].values = values;
    return values;
}

const double *wf_onnx_evaluate(wf_onnx_tracer *tracer, weft_tensor x) {
    return tracer->graph->status == WEFT_OK ? evaluate(tracer, x, 0) : NULL;
}
