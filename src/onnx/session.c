/* Sessions: a model's weights on a device, and a plan for each kind of input that it has met. */
#include <stdlib.h>
#include <string.h>

#include "onnx/padding.h"
#include "onnx/values.h"

enum {
    DEFAULT_PLANS = 8
};

typedef struct plan {
    struct plan *next;           /* the latest comes first */
    wf_onnx_passes passes;       /* whose arena has the rest too */
    weft_stored_tensor *inputs;  /* with data where the plan depends on it */
    weft_stored_tensor *outputs; /* with data where they are doubles that only the host has */
    int *output_axes;            /* which are padded */
    bool is_padded;              /* its shapes then include the padding */
    bool is_for_one_run;
} plan;

struct weft_onnx_session {
    const weft_onnx *onnx;
    wf_onnx_stages stages;
    wf_onnx_growth growth;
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
    weft_onnx_session made = {onnx,
                              {.options = given.compile},
                              .most_plans =
                                  given.most_plans > 0 ? given.most_plans : DEFAULT_PLANS};
    if (onnx->info.unsupported)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "%s", onnx->info.unsupported);
    WF_TRY(weft_model_create(device, &(weft_model_options){given.seed}, &made.stages.model));
    weft_status status = wf_onnx_find_growth(onnx, &made.stages.arena, &made.growth);
    *session = status == WEFT_OK ? malloc(sizeof made) : NULL;
    if (!*session) {
        weft_model_destroy(made.stages.model);
        wf_arena_free(&made.stages.arena);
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

/* ---- Plans ---- */

static weft_shape planned_shape(const wf_onnx_run *run, int input) {
    return wf_onnx_lengthened(run->inputs[input].tensor.shape,
                              run->padded_axes ? run->padded_axes[input] : 0, run->slack);
}

static bool serves(const plan *candidate, const wf_onnx_run *run) {
    if (candidate->is_padded != (run->padded_axes != NULL))
        return false;
    for (int i = 0; i < run->input_count; i++) {
        const weft_stored_tensor *planned = &candidate->inputs[i], *input = &run->inputs[i].tensor;
        const weft_shape shape = planned_shape(run, i);
        if (planned->name != input->name || !wf_shape_equal(&planned->shape, &shape))
            return false;
        if (planned->data &&
            (run->inputs[i].buffer || memcmp(planned->data, input->data, input->size) != 0))
            return false;
    }
    return !candidate->is_for_one_run;
}

/* The host has no copy of a buffer to compare the next one with. */
static void note_inputs(plan *made, const wf_onnx_run *run) {
    made->is_padded = run->padded_axes != NULL;
    made->is_for_one_run = run->is_random;
    for (int i = 0; i < run->input_count; i++) {
        const weft_stored_tensor *input = &run->inputs[i].tensor;
        made->inputs[i] = (weft_stored_tensor){input->name, .shape = planned_shape(run, i)};
        if (run->decides[i] && run->inputs[i].buffer)
            made->is_for_one_run = true;
        else if (run->decides[i] && input->size > 0)
            made->inputs[i].data = wf_arena_copy(&made->passes.arena, input->data, input->size);
    }
}

/* Gives what the device is to compute for an output: nothing, if only the host can hold it. */
static weft_tensor plan_output(wf_onnx_tracer *tracer, wf_onnx_value value, wf_arena *arena,
                               weft_stored_tensor *output) {
    wf_onnx_pack_output(tracer, &value);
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
    weft_tensor *inputs = WF_NEW(&tracer->arena, weft_tensor, run->input_count);
    weft_tensor *outputs = WF_NEW(&tracer->arena, weft_tensor, info->output_count);
    made->inputs = WF_NEW(arena, weft_stored_tensor, run->input_count);
    made->outputs = WF_NEW(arena, weft_stored_tensor, info->output_count);
    made->output_axes = WF_NEW(arena, int, info->output_count);
    if (!tracer->graph || !inputs || !outputs || arena->failed)
        return wf_fail_memory();
    if (run->padded_axes)
        tracer->slack = wf_onnx_add_held(tracer, WEFT_I32, WEFT_SCALAR,
                                         (wf_onnx_place){WF_ONNX_GIVEN, run->input_count});
    for (int i = 0; i < run->input_count; i++) {
        const weft_stored_tensor *input = &run->inputs[i].tensor;
        if (input->name)
            inputs[i] =
                wf_onnx_add_held(tracer, wf_onnx_device_type(wf_onnx_type_named(input->dtype)),
                                 planned_shape(run, i), (wf_onnx_place){WF_ONNX_GIVEN, i});
    }
    const wf_onnx_value *values = wf_onnx_trace_model(tracer, onnx, inputs);
    if (!values)
        return weft_graph_status(tracer->graph);
    for (int i = 0; i < info->output_count; i++) {
        weft_tensor x = values[i].tensor;
        made->outputs[i] =
            (weft_stored_tensor){info->outputs[i].name, values[i].type->name, x->shape,
                                 .size = (size_t)wf_onnx_size(values[i].type, x->count)};
        made->output_axes[i] = values[i].padding.axis;
        outputs[i] = plan_output(tracer, values[i], arena, &made->outputs[i]);
    }
    note_inputs(made, run);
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

/* Brings the plan for a run to the front, if there is one. */
static bool find_plan(weft_onnx_session *session, wf_onnx_run *run) {
    for (plan **link = &session->plans; *link; link = &(*link)->next) {
        plan *found = *link;
        if (!serves(found, run))
            continue;
        *link = found->next;
        found->next = session->plans;
        session->plans = found;
        run->passes = &found->passes;
        return true;
    }
    return false;
}

static weft_status make_plan(weft_onnx_session *session, wf_onnx_run *run) {
    /* The latest plan may have stages for this one. */
    int others = (int)wf_max(session->most_plans - 1, pass_count(session) > 1);
    weft_status status = add_plan(session, run, others);
    /* The other plans may hold the memory that this one needs. */
    return status == WEFT_ERROR_MEMORY && session->plans ? add_plan(session, run, 0) : status;
}

/* Inputs get a plan of their own sizes only if a padded one cannot be made. That trace also gives
 * the right message, if there is a mistake in them. */
static weft_status choose_plan(weft_onnx_session *session, wf_onnx_run *run) {
    if (find_plan(session, run))
        return WEFT_OK;
    if (wf_onnx_choose_slack(&session->growth, run->inputs, run->input_count, &run->slack)) {
        run->padded_axes = session->growth.axes;
        if (find_plan(session, run) || make_plan(session, run) == WEFT_OK)
            return WEFT_OK;
        run->padded_axes = NULL;
    }
    return make_plan(session, run);
}

static weft_stored_tensor true_output(const plan *chosen, const wf_onnx_run *run, int index) {
    weft_stored_tensor output = chosen->outputs[index];
    output.shape = wf_onnx_lengthened(output.shape, chosen->output_axes[index], -run->slack);
    output.size =
        (size_t)wf_onnx_size(wf_onnx_type_named(output.dtype), weft_shape_count(output.shape));
    return output;
}

/* ---- Running ---- */

static weft_status begin_run(weft_onnx_session *session, const weft_onnx_value *given, int count,
                             wf_arena *arena, wf_onnx_run *run) {
    const weft_onnx_info *info = &session->onnx->info;
    const int input_count = wf_onnx_count_inputs(info);
    weft_onnx_value *inputs = WF_NEW(arena, weft_onnx_value, input_count);
    *run = (wf_onnx_run){inputs,
                         input_count,
                         session->runs,
                         &session->stages,
                         .decides = WF_NEW(arena, bool, input_count),
                         .arena = arena};
    if (arena->failed)
        return wf_fail_memory();
    return wf_onnx_match_inputs(info, session->stages.model->device, given, count, arena, inputs);
}

weft_status weft_onnx_session_prepare(weft_onnx_session *session, const weft_onnx_value *inputs,
                                      int input_count) {
    WF_REQUIRE(session);
    if (input_count > 0)
        WF_REQUIRE(inputs);
    wf_arena arena = {0};
    wf_onnx_run run;
    weft_status status = begin_run(session, inputs, input_count, &arena, &run);
    if (status == WEFT_OK)
        status = choose_plan(session, &run);
    wf_arena_free(&arena);
    return status;
}

static weft_status run_once(weft_onnx_session *session, const weft_onnx_value *given, int count,
                            const char *const *kept_names, int kept_count,
                            const weft_onnx_value **result) {
    const weft_onnx_info *info = &session->onnx->info;
    wf_arena *arena = &session->results;
    weft_onnx_value *outputs = WF_NEW(arena, weft_onnx_value, info->output_count);
    bool *is_kept = WF_NEW(arena, bool, info->output_count);
    wf_onnx_run run;
    weft_status status = begin_run(session, given, count, arena, &run);
    session->runs++;
    WF_TRY(status);
    WF_TRY(wf_onnx_match_outputs(info, kept_names, kept_count, is_kept));
    WF_TRY(choose_plan(session, &run));
    WF_TRY(wf_onnx_advance(&run));
    for (int i = 0; i < info->output_count; i++)
        outputs[i].tensor = true_output(session->plans, &run, i);
    WF_TRY(wf_onnx_take_outputs(&run, is_kept, info->output_count, arena, outputs));
    *result = outputs;
    return WEFT_OK;
}

weft_status weft_onnx_session_run_values(weft_onnx_session *session, const weft_onnx_value *inputs,
                                         int input_count, const char *const *kept_names,
                                         int kept_name_count, const weft_onnx_value **outputs) {
    WF_REQUIRE(outputs);
    *outputs = NULL;
    WF_REQUIRE(session);
    if (input_count > 0)
        WF_REQUIRE(inputs);
    if (kept_name_count > 0)
        WF_REQUIRE(kept_names);
    /* The last outputs may be these inputs. */
    wf_arena previous = session->results;
    session->results = (wf_arena){0};
    weft_status status =
        run_once(session, inputs, input_count, kept_names, kept_name_count, outputs);
    wf_arena_free(&previous);
    return status;
}

weft_status weft_onnx_session_run(weft_onnx_session *session, const weft_stored_tensor *inputs,
                                  int input_count, const weft_stored_tensor **outputs) {
    WF_REQUIRE(outputs);
    *outputs = NULL;
    WF_REQUIRE(session);
    if (input_count > 0)
        WF_REQUIRE(inputs);
    weft_onnx_value *given = calloc((size_t)wf_max(input_count, 1), sizeof *given);
    if (!given)
        return wf_fail_memory();
    for (int i = 0; i < input_count; i++)
        given[i].tensor = inputs[i];
    const weft_onnx_value *values;
    weft_status status =
        weft_onnx_session_run_values(session, given, input_count, NULL, 0, &values);
    free(given);
    WF_TRY(status);
    const int count = session->onnx->info.output_count;
    weft_stored_tensor *tensors = WF_NEW(&session->results, weft_stored_tensor, count);
    for (int i = 0; i < count && tensors; i++)
        tensors[i] = values[i].tensor;
    *outputs = tensors;
    return tensors ? WEFT_OK : wf_fail_memory();
}
