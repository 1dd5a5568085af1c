/* Making a program: all that a run needs is allocated and compiled here. */
#include "runtime/program.h"

#include <stdlib.h>
#include <string.h>

#include "graph/graph.h"
#include "runtime/autotuner.h"
#include "runtime/launch.h"
#include "runtime/scratch.h"
#include "runtime/storage.h"

enum {
    /* Moving a byte takes a GPU about as long as this many arithmetic operations. */
    OPERATIONS_IN_A_BYTE = 20
};

static uint64_t bytes_to_allocate(const weft_plan *plan, const wf_scratch *shared) {
    uint64_t bytes = weft_plan_memory(plan) - (shared ? wf_scratch_saving(shared, plan) : 0);
    for (int i = 0; i < plan->buffers.count; i++) {
        const wf_plan_buffer *buffer = &plan->buffers.items[i];
        if (buffer->variable && buffer->variable->piece_count == 0)
            bytes += (uint64_t)buffer->bytes;
    }
    return bytes;
}

static weft_status create_buffer(weft_program *program, int index) {
    const wf_plan_buffer *planned = &program->plan->buffers.items[index];
    if (planned->variable) {
        WF_TRY(wf_variable_realize(program->model, planned->variable));
        program->ranges[index] = planned->variable->pieces[planned->piece];
        planned->variable->users++;
        return WEFT_OK;
    }
    const char *name = planned->name;
    if (name && planned->piece == 0 &&
        !wf_table_set(&program->arena, &program->ports, name, strlen(name), index))
        return wf_fail_memory();
    program->unset[index] = planned->use == WF_BUFFER_INPUT && planned->bytes > 0;
    if (wf_scratch_holds(program->scratch, planned))
        return WEFT_OK;
    WF_TRY(weft_buffer_create(program->device, (uint64_t)planned->bytes, &program->own[index]));
    program->ranges[index] = (wf_range){program->own[index], 0, (uint64_t)planned->bytes};
    if (planned->use != WF_BUFFER_DATA)
        return WEFT_OK;
    size_t count = (size_t)(planned->bytes / wf_dtype_device_size(planned->dtype));
    return wf_storage_write(&(wf_storage){"a constant", planned->dtype, &program->ranges[index], 1},
                            planned->data, count * weft_dtype_size(planned->dtype));
}

static weft_status create_uniforms(weft_program *program) {
    const weft_plan *plan = program->plan;
    wf_text bytes = {0};
    for (int i = 0; i < plan->steps.count; i++) {
        const wf_step *step = plan->steps.items[i];
        program->uniform_offsets[i] = step->twin == i ? wf_append_uniforms(&bytes, &step->launch)
                                                      : program->uniform_offsets[step->twin];
    }
    weft_status status =
        bytes.failed ? wf_fail_memory()
                     : weft_buffer_create(program->device, bytes.length, &program->uniforms);
    if (status == WEFT_OK)
        status = weft_buffer_write(program->uniforms, 0, wf_text_string(&bytes), bytes.length);
    wf_text_free(&bytes);
    return status;
}

static weft_status create_dispatches(weft_program *program) {
    const weft_plan *plan = program->plan;
    int count = 0;
    for (int i = 0; i < plan->steps.count; i++)
        count += plan->steps.items[i]->twin == i;
    wf_shader *shaders = WF_NEW(&program->arena, wf_shader, count);
    wf_pipeline **pipelines = WF_NEW(&program->arena, wf_pipeline *, count);
    if (!shaders || !pipelines)
        return wf_fail_memory();
    for (int i = 0, next = 0; i < plan->steps.count; i++)
        if (plan->steps.items[i]->twin == i)
            shaders[next++] = plan->steps.items[i]->launch.shader;
    WF_TRY(wf_device_pipelines(program->device, shaders, count, pipelines));
    program->shaders = shaders;
    program->shader_count = count;
    for (int i = 0; i < plan->steps.count; i++) {
        const int twin = plan->steps.items[i]->twin;
        const weft_plan_step *info = &plan->steps.items[i]->info;
        wf_dispatch *dispatch = &program->dispatches[i];
        dispatch->pipeline = twin == i ? *pipelines++ : program->dispatches[twin].pipeline;
        dispatch->work = info->operations + OPERATIONS_IN_A_BYTE * info->bytes;
        memcpy(dispatch->workgroups, info->workgroups, sizeof info->workgroups);
    }
    return WEFT_OK;
}

static weft_status tune(weft_device *device, const weft_graph *graph,
                        const weft_compile_options *options) {
    weft_plan *plan;
    WF_TRY(wf_plan_create(graph, &device->target, options, &plan));
    weft_status status = wf_tune_plan(device, plan);
    weft_plan_destroy(plan);
    return status;
}

static weft_status build(weft_program *program, const weft_graph *graph,
                         const weft_compile_options *options) {
    if (program->device->tile_choices.is_tuning)
        WF_TRY(tune(program->device, graph, options));
    WF_TRY(wf_plan_create(graph, &program->device->target, options, &program->plan));
    const weft_plan *plan = program->plan;
    wf_scratch *shared = program->scratch = program->model->scratch;
    WF_TRY(wf_device_check_budget(program->device, bytes_to_allocate(plan, shared), "the plan"));
    if (shared)
        WF_TRY(wf_scratch_reserve(shared, program->device, plan));

    wf_arena *arena = &program->arena;
    program->own = WF_NEW(arena, weft_buffer *, plan->buffers.count);
    program->ranges = WF_NEW(arena, wf_range, plan->buffers.count);
    program->unset = WF_NEW(arena, bool, plan->buffers.count);
    program->dispatches = WF_NEW(arena, wf_dispatch, plan->steps.count);
    program->uniform_offsets = WF_NEW(arena, uint64_t, plan->steps.count);
    if (arena->failed)
        return wf_fail_memory();
    for (int i = 0; i < plan->buffers.count; i++) {
        weft_status status = create_buffer(program, i);
        if (status == WEFT_ERROR_MEMORY)
            wf_set_error("%s; the plan needs %.1f MiB beside the model's", weft_last_error(),
                         (double)weft_plan_memory(plan) / (double)WF_MIB);
        WF_TRY(status);
    }
    if (shared)
        wf_scratch_assign(program);
    program->random_key = wf_program_find(program, WF_RANDOM_KEY);
    WF_TRY(wf_program_adopt_checks(program, graph));
    WF_TRY(create_uniforms(program));
    WF_TRY(create_dispatches(program));
    return wf_program_bind_steps(program);
}

weft_status weft_program_create(const weft_graph *graph, const weft_compile_options *options,
                                weft_program **result) {
    WF_REQUIRE(result);
    *result = NULL;
    WF_TRY(weft_graph_status(graph));
    if (!weft_model_device(graph->model))
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "weft_program_create: the graph needs a model with a device");
    weft_program *program = calloc(1, sizeof *program);
    if (!program)
        return wf_fail_memory();
    program->model = graph->model;
    program->device = graph->model->device;
    weft_status status = build(program, graph, options);
    if (status == WEFT_OK)
        *result = program;
    else
        weft_program_destroy(program);
    return status;
}

void weft_program_destroy(weft_program *program) {
    if (!program)
        return;
    for (int i = 0; program->dispatches && i < program->plan->steps.count; i++)
        if (program->dispatches[i].bind_group)
            wf_backend_release_bind_group(program->device->backend,
                                          program->dispatches[i].bind_group);
    wf_device_let_go(program->device, program->shaders, program->shader_count);
    for (int i = 0; program->own && program->ranges && i < program->plan->buffers.count; i++) {
        wf_variable *variable = program->plan->buffers.items[i].variable;
        if (variable && program->ranges[i].buffer)
            variable->users--;
        weft_buffer_destroy(program->own[i]);
    }
    weft_buffer_destroy(program->uniforms);
    weft_plan_destroy(program->plan);
    wf_arena_free(&program->arena);
    free(program);
}

const weft_plan *weft_program_plan(const weft_program *program) {
    return program ? program->plan : NULL;
}
