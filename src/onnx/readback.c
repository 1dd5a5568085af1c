/* The values that decide shapes and branches, if the host cannot work them out. */
#include "onnx/tracer.h"

enum {
    MOST_READBACKS = 256
};

/* The plan comes to depend on all that its passes so far have read. */
static void note_dependence(const wf_onnx_tracer *tracer) {
    wf_onnx_run *run = tracer->run;
    for (int index = run->passes_done; index < run->passes->list.count; index++) {
        const wf_onnx_pass *pass = &run->passes->list.items[index];
        for (int i = 0; i < pass->stage->state_count + pass->stage->input_count; i++)
            if (pass->sources[i].pass == WF_ONNX_GIVEN)
                run->decides[pass->sources[i].index] = true;
    }
    run->is_random = run->is_random || tracer->graph->random_key;
}

static weft_status read_back(wf_onnx_tracer *tracer, weft_tensor x, double *values) {
    wf_onnx_run *run = tracer->run;
    if (++tracer->readbacks > MOST_READBACKS)
        return wf_fail(WEFT_ERROR_LIMIT,
                       "the model is past the limit of %d results of the device that decide shapes "
                       "or branches",
                       MOST_READBACKS);
    const size_t size = (size_t)x->count * weft_dtype_size(x->dtype);
    void *data = wf_arena_alloc(&tracer->arena, size, 1);
    if (!data)
        return wf_fail_memory();
    if (!wf_onnx_add_stage(tracer, &(wf_onnx_cut){&x, 1, tracer->graph->nodes.count}))
        return weft_graph_status(tracer->graph);
    note_dependence(tracer);
    WF_TRY(wf_onnx_advance(run));
    wf_storage result;
    WF_TRY(wf_onnx_find_result(run, (wf_onnx_place){run->passes_done - 1, 0}, &result));
    WF_TRY(wf_storage_read(&result, data, size));
    const weft_stored_tensor stored = {"", wf_stored_type_for(x->dtype)->name, x->shape, data,
                                       size};
    return wf_onnx_to_doubles(&stored, values);
}

const double *wf_onnx_values(wf_onnx_tracer *tracer, weft_tensor x) {
    const double *known = wf_onnx_evaluate(tracer, x);
    if (known || tracer->graph->status != WEFT_OK)
        return known;
    if (!tracer->run || tracer->is_in_body || tracer->slack) {
        wf_mistake(tracer->graph, WEFT_ERROR_UNSUPPORTED,
                   "a shape, an axis or a branch depends on values that are not constant; only a "
                   "session can follow those");
        return NULL;
    }
    double *values = WF_ROOM(tracer, double, x->count);
    weft_status status = values ? read_back(tracer, x, values) : WEFT_OK;
    if (status != WEFT_OK)
        wf_mistake(tracer->graph, status, "%s", weft_last_error());
    if (tracer->graph->status != WEFT_OK)
        return NULL;
    tracer->notes.items[x->id].values = values;
    return values;
}
