/* Sessions: a model's weights on a device, and a plan for each kind of input that it has met. */
#include <stdlib.h>
#include <string.h>

#include "onnx/tracer.h"

enum {
    DEFAULT_PLANS = 8
};

typedef struct plan {
    struct plan *next;           /* the latest comes first */
    wf_onnx_passes passes;       /* whose arena has the rest too */
    weft_stored_tensor *inputs;  /* with data where the plan depends on it */
    weft_stored_tensor *outputs; /* with data where they are doubles that only the host has */
    bool is_for_one_run;
} plan;

struct weft_onnx_session {
    const weft_onnx *onnx;
    wf_onnx_stages stages;
    int most_plans;
    plan *plans;
    uint64_t runs;
    wf_arena results; /* of the latest run */
};

weft_status weft_onnx_session_create(const weft_onnx *onnx, weft_device *device,
                                     const weft_onnx_session_options *options,
                                     weft_onnx_session **session) {
    WF_REQUIRE(session);
    *session = NULL;
    WF_REQUIRE(onnx);
    WF_REQUIRE(device);
    const weft_onnx_session_options given = options ? *options : (weft_onnx_session_options){0};
    if (given.most_plans < 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "weft_onnx_session_create: most_plans is negative");
    weft_onnx_session made = {
        onnx, {.options = given.compile}, given.most_plans > 0 ? given.most_plans : DEFAULT_PLANS};
    if (onnx->info.unsupported)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "%s", onnx->info.unsupported);
    WF_TRY(weft_model_create(device, &(weft_model_options){given.seed}, &made.stages.model));
    *session = malloc(sizeof made);
    if (!*session) {
        weft_model_destroy(made.stages.model);
        return wf_fail_memory();
    }
    **session = made;
    return WEFT_OK;
}

static void drop_plan(weft_onnx_session *session, plan **link) {
    plan *dropped = *link;
    *link = dropped->next;
    wf_onnx_free_passes(&session->stages, &dropped->passes);
    free(dropped);
}

static void keep_plans(weft_onnx_session *session, int count) {
    plan **link = &session->plans;
    for (int kept = 0; *link && kept < count; kept++)
        link = &(*link)->next;
    while (*link)
        drop_plan(session, link);
}

void weft_onnx_session_destroy(weft_onnx_session *session) {
    if (!session)
        return;
    keep_plans(session, 0);
    weft_model_destroy(session->stages.model);
    wf_arena_free(&session->stages.arena);
    wf_arena_free(&session->results);
    free(session);
}

static int pass_count(const weft_onnx_session *session) {
    return session && session->plans ? session->plans->passes.list.count : 0;
}

weft_program *weft_onnx_session_stage(weft_onnx_session *session, int index) {
    return index >= 0 && index < pass_count(session)
               ? session->plans->passes.list.items[index].stage->program
               : NULL;
}

weft_program *weft_onnx_session_program(weft_onnx_session *session) {
    return weft_onnx_session_stage(session, pass_count(session) - 1);
}

/* ---- Inputs ---- */

static const char *input_names(const weft_onnx_info *info, wf_arena *arena) {
    const char *text = info->input_count > 0 ? "" : "none";
    for (int i = 0; i < info->input_count && strlen(text) < WF_MESSAGE_SIZE; i++)
        text = wf_format(arena, "%s%s\"%s\"", text, i > 0 ? ", " : "", info->inputs[i].name);
    return text;
}

static weft_status convert_input(const weft_onnx_port *port, weft_stored_tensor given,
                                 wf_arena *arena, weft_stored_tensor *input) {
    given.name = port->name;
    int64_t count = weft_shape_count(given.shape);
    if (count < 0)
        return wf_fail(WEFT_ERROR_LIMIT,
                       "the input \"%s\" is %s, which is negative or past the limit of %d axes and "
                       "2^31 - 1 elements",
                       port->name, wf_shape_text(&given.shape).text, WEFT_MAX_RANK);
    uint64_t size = wf_onnx_size(wf_onnx_type_named(port->dtype), count);
    *input = given;
    if (given.dtype && strcmp(given.dtype, port->dtype) == 0 && given.size == size &&
        (given.data || size == 0))
        return WEFT_OK;
    WF_TRY(wf_check_stored(&given, WEFT_ERROR_ARGUMENT));
    void *data = size <= SIZE_MAX ? WF_NEW(arena, char, size) : NULL;
    *input = (weft_stored_tensor){port->name, port->dtype, given.shape, data, (size_t)size};
    return data ? weft_stored_convert(&given, port->dtype, data, input->size) : wf_fail_memory();
}

/* Puts the caller's inputs in the model's order, with its types. */
static weft_status match_inputs(const weft_onnx_info *info, const weft_stored_tensor *given,
                                int count, wf_arena *arena, weft_stored_tensor *inputs) {
    for (int i = 0; i < count; i++) {
        int index = given[i].name ? 0 : i;
        while (given[i].name && index < info->input_count &&
               strcmp(info->inputs[index].name, given[i].name) != 0)
            index++;
        if (index >= info->input_count)
            return wf_fail(WEFT_ERROR_ARGUMENT, "the model has no input %s; it has %s",
                           given[i].name ? wf_format(arena, "\"%s\"", given[i].name)
                                         : wf_format(arena, "%d", i),
                           input_names(info, arena));
        if (inputs[index].name)
            return wf_fail(WEFT_ERROR_ARGUMENT, "the input \"%s\" is given twice",
                           inputs[index].name);
        WF_TRY(convert_input(&info->inputs[index], given[i], arena, &inputs[index]));
    }
    for (int i = 0; i < info->input_count; i++)
        if (!inputs[i].name)
            return wf_fail(WEFT_ERROR_ARGUMENT, "the input \"%s\" is missing; the model has %s",
                           info->inputs[i].name, input_names(info, arena));
    return WEFT_OK;
}

/* ---- Plans ---- */

static weft_dtype device_type_of(const weft_stored_tensor *tensor) {
    return wf_onnx_device_type(wf_onnx_type_named(tensor->dtype));
}

static bool serves(const plan *candidate, const wf_onnx_run *run) {
    for (int i = 0; i < run->input_count; i++) {
        const weft_stored_tensor *planned = &candidate->inputs[i], *input = &run->inputs[i];
        if (!wf_shape_equal(&planned->shape, &input->shape) ||
            (planned->data && memcmp(planned->data, input->data, input->size) != 0))
            return false;
    }
    return !candidate->is_for_one_run;
}

/* Gives what the device is to compute for an output: nothing, if only the host can hold it. */
static weft_tensor plan_output(wf_onnx_tracer *tracer, wf_onnx_value value, wf_arena *arena,
                               weft_stored_tensor *output) {
    const wf_onnx_note *note = wf_onnx_note_of(tracer, value.tensor);
    if (value.type != wf_onnx_type_of(WF_ONNX_F64) || !note || !note->too_wide)
        return value.tensor;
    const double *exact = wf_onnx_evaluate(tracer, value.tensor);
    output->data = exact ? wf_arena_copy(arena, exact, output->size) : NULL;
    return weft_scalar(tracer->graph, 0);
}

static weft_status fill_plan(wf_onnx_tracer *tracer, const weft_onnx *onnx, plan *made) {
    const wf_onnx_run *run = tracer->run;
    const weft_onnx_info *info = &onnx->info;
    wf_arena *arena = &made->passes.arena;
    weft_tensor *inputs = WF_NEW(&tracer->arena, weft_tensor, info->input_count);
    weft_tensor *outputs = WF_NEW(&tracer->arena, weft_tensor, info->output_count);
    made->inputs = WF_NEW(arena, weft_stored_tensor, info->input_count);
    made->outputs = WF_NEW(arena, weft_stored_tensor, info->output_count);
    if (!tracer->graph || !inputs || !outputs || !made->inputs || !made->outputs)
        return wf_fail_memory();
    for (int i = 0; i < info->input_count; i++)
        inputs[i] = wf_onnx_add_held(tracer, device_type_of(&run->inputs[i]), run->inputs[i].shape,
                                     (wf_onnx_place){WF_ONNX_GIVEN, i});
    const wf_onnx_value *values = wf_onnx_trace_model(tracer, onnx, inputs);
    if (!values)
        return weft_graph_status(tracer->graph);
    for (int i = 0; i < info->output_count; i++) {
        weft_tensor x = values[i].tensor;
        made->outputs[i] =
            (weft_stored_tensor){info->outputs[i].name, values[i].type->name, x->shape,
                                 .size = (size_t)wf_onnx_size(values[i].type, x->count)};
        outputs[i] = plan_output(tracer, values[i], arena, &made->outputs[i]);
    }
    for (int i = 0; i < info->input_count; i++) {
        const weft_stored_tensor *input = &run->inputs[i];
        made->inputs[i].shape = input->shape;
        if (run->decides[i] && input->size > 0)
            made->inputs[i].data = wf_arena_copy(arena, input->data, input->size);
    }
    made->is_for_one_run = run->is_random;
    if (arena->failed)
        return wf_fail_memory();
    wf_onnx_add_stage(tracer,
                      &(wf_onnx_cut){outputs, info->output_count, tracer->graph->nodes.count});
    return weft_graph_status(tracer->graph);
}

static weft_status add_plan(weft_onnx_session *session, wf_onnx_run *run, int others) {
    keep_plans(session, others);
    plan *made = calloc(1, sizeof *made);
    if (!made)
        return wf_fail_memory();
    made->next = session->plans;
    session->plans = made;
    run->passes = &made->passes;
    run->passes_done = 0;
    wf_onnx_tracer tracer = {weft_graph_create(session->stages.model), run};
    weft_status status = fill_plan(&tracer, session->onnx, made);
    weft_graph_destroy(tracer.graph);
    wf_arena_free(&tracer.arena);
    if (status != WEFT_OK)
        drop_plan(session, &session->plans);
    keep_plans(session, session->most_plans);
    return status;
}

/* Brings the plan for a run to the front. */
static weft_status choose_plan(weft_onnx_session *session, wf_onnx_run *run) {
    for (plan **link = &session->plans; *link; link = &(*link)->next) {
        plan *found = *link;
        if (!serves(found, run))
            continue;
        *link = found->next;
        found->next = session->plans;
        session->plans = found;
        run->passes = &found->passes;
        return WEFT_OK;
    }
    /* The latest plan may have stages for this one. */
    int others = (int)wf_max(session->most_plans - 1, pass_count(session) > 1);
    weft_status status = add_plan(session, run, others);
    /* The other plans may hold the memory that this one needs. */
    return status == WEFT_ERROR_MEMORY && session->plans ? add_plan(session, run, 0) : status;
}

/* ---- Running ---- */

/* Queues the read of an output, as the device has it. */
static weft_status fetch_output(const wf_onnx_run *run, int index, wf_arena *arena,
                                weft_stored_tensor *output) {
    wf_storage result;
    WF_TRY(wf_onnx_find_result(run, (wf_onnx_place){run->passes_done - 1, index}, &result));
    const size_t count = (size_t)weft_shape_count(output->shape);
    const size_t size = count * weft_dtype_size(result.dtype);
    void *data = wf_arena_alloc(arena, count, weft_dtype_size(result.dtype));
    if (!data)
        return wf_fail_memory();
    output->data = data;
    return (result.dtype == WEFT_BOOL ? wf_storage_read : wf_storage_fetch)(&result, data, size);
}

static weft_status convert_output(wf_arena *arena, weft_stored_tensor *output) {
    if (strcmp(output->dtype, wf_stored_type_for(device_type_of(output))->name) == 0)
        return WEFT_OK;
    void *fetched = (void *)output->data, *converted = WF_NEW(arena, char, output->size);
    output->data = converted;
    return converted ? wf_onnx_from_device(fetched, output, converted) : wf_fail_memory();
}

/* All outputs share one wait, which is due after a failure too. */
static weft_status read_outputs(weft_onnx_session *session, const wf_onnx_run *run,
                                weft_stored_tensor *outputs) {
    const weft_stored_tensor *planned = session->plans->outputs;
    const int count = session->onnx->info.output_count;
    wf_arena *arena = &session->results;
    weft_status status = WEFT_OK;
    for (int i = 0; i < count && status == WEFT_OK; i++) {
        outputs[i] = planned[i];
        if (planned[i].data)
            outputs[i].data = wf_arena_copy(arena, planned[i].data, planned[i].size);
        else
            status = fetch_output(run, i, arena, &outputs[i]);
    }
    WF_TRY(weft_device_wait(session->stages.model->device));
    for (int i = 0; i < count && status == WEFT_OK; i++)
        status = planned[i].data ? WEFT_OK : convert_output(arena, &outputs[i]);
    return status == WEFT_OK && arena->failed ? wf_fail_memory() : status;
}

static weft_status run_once(weft_onnx_session *session, const weft_stored_tensor *given, int count,
                            const weft_stored_tensor **result) {
    const weft_onnx_info *info = &session->onnx->info;
    wf_arena *arena = &session->results;
    weft_stored_tensor *inputs = WF_NEW(arena, weft_stored_tensor, info->input_count);
    weft_stored_tensor *outputs = WF_NEW(arena, weft_stored_tensor, info->output_count);
    wf_onnx_run run = {inputs, info->input_count, session->runs++, &session->stages,
                       .decides = WF_NEW(arena, bool, info->input_count)};
    if (!inputs || !outputs || !run.decides)
        return wf_fail_memory();
    WF_TRY(match_inputs(info, given, count, arena, inputs));
    WF_TRY(choose_plan(session, &run));
    WF_TRY(wf_onnx_advance(&run));
    WF_TRY(read_outputs(session, &run, outputs));
    *result = outputs;
    return WEFT_OK;
}

weft_status weft_onnx_session_run(weft_onnx_session *session, const weft_stored_tensor *inputs,
                                  int input_count, const weft_stored_tensor **outputs) {
    WF_REQUIRE(outputs);
    *outputs = NULL;
    WF_REQUIRE(session);
    if (input_count > 0)
        WF_REQUIRE(inputs);
    /* The last outputs may be these inputs. */
    wf_arena previous = session->results;
    session->results = (wf_arena){0};
    weft_status status = run_once(session, inputs, input_count, outputs);
    wf_arena_free(&previous);
    return status;
}
