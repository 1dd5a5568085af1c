/* Constants. A double or a small integer constant may be too wide for the device, as
 * INT64_MAX at the end of a slice is; that is a mistake only if the device would have to read it.
 */
#include <float.h>
#include <math.h>

#include "graph/checks.h"
#include "onnx/tracer.h"

enum {
    INTEGER_DIGITS = 20 /* of the greatest uint64 */
};

wf_onnx_note *wf_onnx_note_of(wf_onnx_tracer *tracer, weft_tensor x) {
    while (tracer->notes.count <= x->id) {
        if (!WF_PUSH(&tracer->arena, &tracer->notes, (wf_onnx_note){0})) {
            wf_out_of_memory(tracer->graph);
            return NULL;
        }
    }
    return &tracer->notes.items[x->id];
}

static weft_tensor as_data(wf_onnx_tracer *tracer, weft_dtype dtype, weft_shape shape,
                           const double *values) {
    int64_t count = weft_shape_count(shape);
    if (count == 1)
        return weft_full(tracer->graph, dtype, shape, wf_dtype_round(dtype, values[0]));
    void *data = wf_onnx_room(tracer, count, weft_dtype_size(dtype));
    for (int64_t i = 0; i < count && data; i++) {
        double value = wf_dtype_round(dtype, values[i]);
        if (dtype == WEFT_F32)
            ((float *)data)[i] = (float)value;
        else if (dtype == WEFT_I32)
            ((int32_t *)data)[i] = (int32_t)value;
        else
            ((uint8_t *)data)[i] = (uint8_t)value;
    }
    return weft_constant(tracer->graph, dtype, shape, data);
}

bool wf_onnx_fits(weft_dtype dtype, double value) {
    return wf_dtype_round(dtype, value) == value || (dtype == WEFT_F32 && isnan(value));
}

static weft_tensor note_values(wf_onnx_tracer *tracer, const char *name, weft_tensor x,
                               const double *values) {
    wf_onnx_note *note = x->op != WF_FAILED ? wf_onnx_note_of(tracer, x) : NULL;
    if (note)
        note->values = values;
    for (int64_t i = 0; i < x->count && note && !note->too_wide; i++)
        if (!wf_onnx_fits(x->dtype, values[i]))
            note->too_wide = wf_format(
                &tracer->arena, "\"%.200s\" holds %.*g, which does not fit the device's 32 bits",
                name, x->dtype == WEFT_I32 ? INTEGER_DIGITS : DBL_DECIMAL_DIG, values[i]);
    return x;
}

weft_tensor wf_onnx_constant(wf_onnx_tracer *tracer, const char *name, weft_dtype dtype,
                             weft_shape shape, const double *values) {
    WF_GOOD_GRAPH(tracer->graph);
    weft_tensor x = as_data(tracer, dtype, shape, values);
    return dtype == WEFT_I32 ? note_values(tracer, name, x, values) : x;
}

weft_tensor wf_onnx_double_constant(wf_onnx_tracer *tracer, const char *name, weft_shape shape,
                                    const double *values) {
    WF_GOOD_GRAPH(tracer->graph);
    return note_values(tracer, name, as_data(tracer, WEFT_F32, shape, values), values);
}

static void need(wf_onnx_tracer *tracer, bool *needed, weft_tensor x, bool may_round) {
    needed[x->id] = true;
    if (!may_round && x->id < tracer->notes.count && tracer->notes.items[x->id].too_wide)
        wf_mistake(tracer->graph, WEFT_ERROR_LIMIT, "%s", tracer->notes.items[x->id].too_wide);
}

const bool *wf_onnx_find_needed(wf_onnx_tracer *tracer, const weft_tensor *roots, int count) {
    weft_graph *graph = tracer->graph;
    bool *needed = graph->status == WEFT_OK ? WF_ROOM(tracer, bool, graph->nodes.count) : NULL;
    if (!needed)
        return NULL;
    for (int i = 0; i < count; i++)
        need(tracer, needed, roots[i], false);
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const wf_node *node = graph->nodes.items[id];
        bool rounds = id < tracer->notes.count && tracer->notes.items[id].rounds;
        for (int i = 0; i < node->input_count && needed[id]; i++)
            need(tracer, needed, node->inputs[i], rounds);
    }
    return graph->status == WEFT_OK ? needed : NULL;
}

void wf_onnx_add_checks(wf_onnx_tracer *tracer, const bool *needed) {
    wf_check *checks = WF_ROOM(tracer, wf_check, tracer->checks.count);
    int count = 0;
    for (int i = 0; i < tracer->checks.count && checks; i++) {
        const wf_onnx_check *check = &tracer->checks.items[i];
        if (needed[check->guarded->id])
            checks[count++] = (wf_check){check->is_bad, check->message};
    }
    wf_add_checks(tracer->graph, checks, count);
}
