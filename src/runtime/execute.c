/* Running programs, and timing their steps. */
#include <string.h>

#include "base/random.h"
#include "graph/graph.h"
#include "runtime/program.h"
#include "runtime/scratch.h"

weft_status wf_program_begin_run(weft_program *program) {
    wf_scratch_refresh(program);
    if (program->random_key >= 0) {
        wf_random random = wf_random_stream(program->model->seed, program->run_count);
        uint64_t key = wf_random_next(&random);
        WF_TRY(weft_program_set(program, WF_RANDOM_KEY, &key, sizeof key));
    }
    for (int i = 0; i < program->plan->buffers.count; i++) {
        const wf_plan_buffer *planned = &program->plan->buffers.items[i];
        const char *name = planned->name;
        if (planned->is_written)
            planned->variable->version++;
        if (program->unset[i])
            return wf_fail(WEFT_ERROR_ARGUMENT, "the input \"%s\" has not been set", name);
        /* The caller may have destroyed a buffer of their own. Binding it anew says so, where a
         * submit would abort. */
        if (name && program->ranges[i].buffer->charged == 0)
            wf_program_unbind(program, i);
    }
    WF_TRY(wf_program_bind_steps(program));
    WF_TRY(wf_program_carry_checks(program));
    program->run_count++;
    return WEFT_OK;
}

weft_status weft_program_run(weft_program *program) {
    WF_REQUIRE(program);
    WF_TRY(wf_program_begin_run(program));
    return wf_device_submit(program->device, program->dispatches, program->plan->steps.count);
}

weft_status wf_programs_run(weft_program *const *programs, int count, wf_dispatch *room) {
    int total = 0;
    for (int i = 0; i < count; i++) {
        WF_TRY(wf_program_begin_run(programs[i]));
        int steps = programs[i]->plan->steps.count;
        memcpy(room + total, programs[i]->dispatches, (size_t)steps * sizeof *room);
        total += steps;
    }
    return wf_device_submit(programs[0]->device, room, total);
}

void wf_find_last_uses(const weft_program *program, int *ends) {
    const weft_plan *plan = program->plan;
    for (int i = 0; i < plan->steps.count; i++) {
        const wf_launch *launch = &plan->steps.items[i]->launch;
        for (int k = 0; k < launch->buffer_count; k++) {
            const wf_variable *variable = plan->buffers.items[launch->buffers[k]].variable;
            if (variable && variable->info.role != WEFT_ROLE_FROZEN)
                ends[variable->index] = i + 1;
        }
    }
}

void weft_program_set_run_count(weft_program *program, uint64_t count) {
    if (program)
        program->run_count = count;
}

weft_status weft_program_profile(weft_program *program, double *seconds, int count) {
    WF_REQUIRE(program);
    WF_REQUIRE(seconds);
    int steps = program->plan->steps.count;
    if (count < steps)
        return wf_fail(WEFT_ERROR_ARGUMENT, "weft_program_profile: room for %d of %d steps", count,
                       steps);
    if (!(program->device->info.features & WEFT_FEATURE_TIMESTAMPS))
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "a profile needs the feature timestamp-query, which this device lacks");
    WF_TRY(wf_program_begin_run(program));
    return wf_backend_time(program->device->backend, program->dispatches, steps, seconds);
}
