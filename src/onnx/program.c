/* Compiling and running a session's graph: all of it, or the part that decides a shape. */
#include <stdio.h>
#include <string.h>

#include "onnx/tracer.h"
#include "runtime/program.h"

enum {
    MOST_EARLY_RUNS = 256
};

typedef struct port_name {
    char text[sizeof "output -2147483648"];
} port_name;

static port_name name_of(const char *kind, int index) {
    port_name name;
    snprintf(name.text, sizeof name.text, "%s %d", kind, index);
    return name;
}

static weft_dtype device_type_of(const weft_stored_tensor *tensor) {
    return wf_onnx_device_type(wf_onnx_type_named(tensor->dtype));
}

weft_tensor wf_onnx_add_input(weft_graph *graph, int index, const weft_stored_tensor *input) {
    return weft_input(graph, name_of("input", index).text, device_type_of(input), input->shape);
}

weft_status wf_onnx_compile(wf_onnx_tracer *tracer, const weft_tensor *outputs, int count,
                            wf_arena *arena, wf_onnx_program *compiled) {
    weft_graph *graph = tracer->graph;
    const bool *needed = wf_onnx_find_needed(tracer, outputs, count);
    compiled->reads = WF_NEW(arena, bool, tracer->run->input_count);
    if (!compiled->reads)
        return wf_fail_memory();
    if (!needed)
        return weft_graph_status(graph);
    memcpy(compiled->reads, needed, (size_t)tracer->run->input_count * sizeof *needed);
    const int node_count = graph->nodes.count, port_count = graph->ports.count;
    const int message_count = graph->check_messages.count;
    for (int i = 0; i < count; i++)
        weft_output(outputs[i], name_of("output", i).text);
    wf_onnx_add_checks(tracer, needed);
    weft_status status = arena->failed
                             ? wf_fail_memory()
                             : weft_program_create(graph, tracer->run->options, &compiled->program);
    graph->nodes.count = node_count;
    graph->ports.count = port_count;
    graph->check_messages.count = message_count;
    return status;
}

/* An input that only decides shapes may not fit the device, so it gets zeros. */
static weft_status set_input(const wf_onnx_program *compiled, int index,
                             const weft_stored_tensor *input, wf_arena *scratch) {
    const wf_onnx_type *type = wf_onnx_type_named(input->dtype);
    size_t size = (size_t)weft_shape_count(input->shape) * weft_dtype_size(device_type_of(input));
    const void *data = input->data;
    if (type != wf_onnx_type_of(WF_ONNX_F32) || size == 0) {
        void *converted = WF_NEW(scratch, char, size);
        if (!converted)
            return wf_fail_memory();
        weft_status status = compiled->reads[index] ? wf_onnx_to_device(input, converted) : WEFT_OK;
        if (status != WEFT_OK)
            return wf_fail(status, "%s; the device's numbers have 32 bits", weft_last_error());
        data = converted;
    }
    return weft_program_set(compiled->program, name_of("input", index).text, data, size);
}

static weft_status execute(const wf_onnx_program *compiled, const wf_onnx_run *run,
                           wf_arena *scratch) {
    for (int i = 0; i < run->input_count; i++)
        WF_TRY(set_input(compiled, i, &run->inputs[i], scratch));
    weft_program_set_run_count(compiled->program, run->number);
    WF_TRY(weft_program_run(compiled->program));
    return wf_program_read_checks(compiled->program);
}

weft_status wf_onnx_execute(const wf_onnx_program *compiled, const wf_onnx_run *run) {
    wf_arena scratch = {0};
    weft_status status = execute(compiled, run, &scratch);
    wf_arena_free(&scratch);
    return status;
}

weft_status wf_onnx_read(const wf_onnx_program *compiled, int index, weft_dtype dtype,
                         int64_t count, wf_arena *arena, void **data) {
    *data = wf_arena_alloc(arena, (size_t)count, weft_dtype_size(dtype));
    if (!*data)
        return wf_fail_memory();
    return weft_program_read(compiled->program, name_of("output", index).text, *data,
                             (size_t)count * weft_dtype_size(dtype));
}

/* ---- Values that decide shapes ---- */

static weft_status run_early(wf_onnx_tracer *tracer, weft_tensor x, wf_onnx_program *compiled,
                             double *values) {
    wf_onnx_run *run = tracer->run;
    if (++run->early_runs > MOST_EARLY_RUNS)
        return wf_fail(WEFT_ERROR_LIMIT,
                       "the model is past the limit of %d results of the device that decide shapes "
                       "or branches",
                       MOST_EARLY_RUNS);
    WF_TRY(wf_onnx_compile(tracer, &x, 1, &tracer->arena, compiled));
    for (int i = 0; i < run->input_count; i++)
        run->decides[i] = run->decides[i] || compiled->reads[i];
    run->is_random = run->is_random || tracer->graph->random_key;
    WF_TRY(wf_onnx_execute(compiled, run));
    void *data;
    WF_TRY(wf_onnx_read(compiled, 0, x->dtype, x->count, &tracer->arena, &data));
    return wf_onnx_to_doubles(&(weft_stored_tensor){"", wf_stored_type_for(x->dtype)->name,
                                                    x->shape, data,
                                                    (size_t)x->count * weft_dtype_size(x->dtype)},
                              values);
}

const double *wf_onnx_values(wf_onnx_tracer *tracer, weft_tensor x) {
    const double *known = wf_onnx_evaluate(tracer, x);
    if (known || tracer->graph->status != WEFT_OK)
        return known;
    if (!tracer->run) {
        wf_mistake(tracer->graph, WEFT_ERROR_UNSUPPORTED,
                   "a shape, an axis or a branch depends on values that are not constant; only a "
                   "session can follow those");
        return NULL;
    }
    double *values = WF_ROOM(tracer, double, x->count);
    wf_onnx_program compiled = {0};
    weft_status status = values ? run_early(tracer, x, &compiled, values) : WEFT_OK;
    weft_program_destroy(compiled.program);
    if (status != WEFT_OK)
        wf_mistake(tracer->graph, status, "%s", weft_last_error());
    if (tracer->graph->status != WEFT_OK)
        return NULL;
    tracer->notes.items[x->id].values = values;
    return values;
}
