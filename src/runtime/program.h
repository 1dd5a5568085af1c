/* A plan with its buffers, pipelines and bind groups. */
#ifndef WF_RUNTIME_PROGRAM_H
#define WF_RUNTIME_PROGRAM_H

#include <string.h>

#include "compile/plan.h"
#include "runtime/storage.h"
#include "weft/program.h"

/* The buffers of a pair of wf_check_ports. */
typedef struct wf_check_buffers {
    int input, output;
} wf_check_buffers;

enum {
    WF_CHECKS_UNREAD = -1
};

struct weft_program {
    weft_model *model;
    weft_device *device;
    weft_plan *plan;
    wf_arena arena;
    wf_table ports; /* the first buffer of each input and output, by name */

    /* For each buffer of the plan. */
    weft_buffer **own;          /* NULL for a variable's */
    wf_range *ranges;           /* what is in use: its own, the model's or the caller's */
    bool *unset;                /* an input that has no value yet */
    struct wf_scratch *scratch; /* the shared buffers that the model had at its creation, or NULL */
    uint64_t scratch_version;   /* of those, in the ranges */

    /* For each step. A dispatch whose buffers have changed has no bind group. */
    wf_dispatch *dispatches;
    uint64_t *uniform_offsets;
    weft_buffer *uniforms;

    /* Of the steps that have no earlier twin, once the device holds their pipelines. */
    wf_shader *shaders;
    int shader_count;

    int random_key; /* that input's buffer, or -1 */
    uint64_t run_count;

    WF_LIST(wf_check_buffers) checks;
    WF_LIST(const char *) check_messages;
    int32_t failed_check; /* as those buffers held it after the latest run, or WF_CHECKS_UNREAD */
};

/* The first buffer of an input or an output, or -1. */
static inline int wf_program_find(const weft_program *program, const char *name) {
    return wf_table_get(&program->ports, name, strlen(name));
}

/* Where an input or an output lies. The input counts as set from then on. Asking for the output
 * fails if a check of the latest run did. */
weft_status wf_program_input(weft_program *program, const char *name, wf_storage *storage);
weft_status wf_program_output(weft_program *program, const char *name, wf_storage *storage);

/* Drops the bind groups that hold one of the plan's buffers. */
void wf_program_unbind(weft_program *program, int buffer);

/* Makes the bind groups that are missing. */
weft_status wf_program_bind_steps(weft_program *program);

/* All of a run but for submitting the dispatches, which the caller may do in parts. */
weft_status wf_program_begin_run(weft_program *program);

/* For each variable of the model, by its index: how many steps there are up to and with the last
 * that uses it. Those of unused ones are left as they are. */
void wf_find_last_uses(const weft_program *program, int *ends);

/* Queues one run of each program, all together. `room` holds all their dispatches. */
weft_status wf_programs_run(weft_program *const *programs, int count, wf_dispatch *room);

/* The graph's checks: taking them over, passing their verdict on to the next run, and failing if
 * one has failed since they were last read. The last waits, if there are any. */
weft_status wf_program_adopt_checks(weft_program *program, const weft_graph *graph);
weft_status wf_program_carry_checks(weft_program *program);
weft_status wf_program_read_checks(weft_program *program);

#endif
