/* Working out on the host what decides a shape, and what is in doubles or 64-bit integers. So each
 * op has one builder, whether its result goes to the device or not. */
#include <limits.h>

#include "cpu/evaluate.h"
#include "graph/model.h"
#include "onnx/tracer.h"

enum {
    MOST_ELEMENTS = 1 << 14,
    DEEPEST = 256
};

static bool read_host_data(weft_tensor x, const void *data, double *values) {
    const weft_stored_tensor stored = {"", wf_stored_type_for(x->dtype)->name, x->shape, data,
                                       (size_t)x->count * weft_dtype_size(x->dtype)};
    return wf_onnx_to_doubles(&stored, values) == WEFT_OK;
}

/* No gradient reaches a parameter that only decides shapes, so it keeps its values. */
static bool read_variable(wf_onnx_tracer *tracer, weft_tensor x, double *values) {
    const wf_variable *variable = x->attributes.variable;
    if (variable->info.role == WEFT_ROLE_STATE || variable->init.kind != WEFT_INIT_VALUES)
        return false;
    void *data = wf_onnx_room(tracer, x->count, weft_dtype_size(x->dtype));
    if (data)
        wf_variable_first_values(tracer->graph->model, variable, data);
    return data && read_host_data(x, data, values);
}

static bool read_source(wf_onnx_tracer *tracer, weft_tensor x, double *values) {
    wf_onnx_run *run = tracer->run;
    if (x->op == WF_DATA)
        return read_host_data(x, x->attributes.elements, values);
    if (x->op == WF_VARIABLE)
        return read_variable(tracer, x, values);
    const wf_onnx_place place = tracer->notes.items[x->id].place;
    if (x->op != WF_INPUT || place.pass != WF_ONNX_GIVEN || x == tracer->slack ||
        run->inputs[place.index].buffer || (run->padded_axes && run->padded_axes[place.index]))
        return false;
    run->decides[place.index] = true;
    return wf_onnx_to_doubles(&run->inputs[place.index].tensor, values) == WEFT_OK;
}

static bool compute(wf_onnx_tracer *tracer, weft_tensor x, const double *const *in, double *values,
                    bool in_doubles) {
    return wf_class_of(x) == WF_CLASS_STORED ? read_source(tracer, x, values)
                                             : wf_evaluate_in_doubles(x, in, values, in_doubles);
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
    if (!values || (x->count > 0 && !compute(tracer, x, in, values, in_doubles)))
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
