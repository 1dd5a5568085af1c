/* The bind groups of a program's steps, which are made again when their buffers change. */
#include "runtime/program.h"

enum {
    UNIFORM_GRANULE = 16
};

static weft_status bind_step(weft_program *program, int index) {
    const wf_step *step = program->plan->steps.items[index];
    const wf_launch *launch = &step->launch;
    wf_range ranges[WF_MAX_BINDINGS];
    for (int i = 0; i < launch->buffer_count; i++) {
        ranges[i] = program->ranges[launch->buffers[i]];
        ranges[i].offset += (uint64_t)step->binding_offsets[i];
        /* A uniform's struct is rounded up, and so are Weft's buffers. */
        bool rounds = launch->shader.access[i] == WF_UNIFORM;
        ranges[i].size =
            (uint64_t)wf_round_up(step->binding_bytes[i], rounds ? UNIFORM_GRANULE : 1);
    }
    ranges[launch->buffer_count] =
        (wf_range){program->uniforms, program->uniform_offsets[index], launch->uniform_bytes};
    wf_dispatch *dispatch = &program->dispatches[index];
    return wf_device_bind(program->device, &launch->shader, dispatch->pipeline, ranges,
                          &dispatch->bind_group);
}

weft_status wf_program_bind_steps(weft_program *program) {
    for (int i = 0; i < program->plan->steps.count; i++)
        if (!program->dispatches[i].bind_group)
            WF_TRY(bind_step(program, i));
    return WEFT_OK;
}

void wf_program_unbind(weft_program *program, int buffer) {
    for (int step = 0; step < program->plan->steps.count; step++) {
        const wf_launch *launch = &program->plan->steps.items[step]->launch;
        wf_bind_group **group = &program->dispatches[step].bind_group;
        for (int i = 0; i < launch->buffer_count && *group; i++) {
            if (launch->buffers[i] == buffer) {
                wf_backend_release_bind_group(program->device->backend, *group);
                *group = NULL;
            }
        }
    }
}
