/* A program's side of graph/checks.h. */
#include "graph/checks.h"

#include "runtime/program.h"
#include "runtime/storage.h"

static wf_storage storage_of(const weft_program *program, int buffer) {
    return (wf_storage){"a check", WEFT_I32, &program->ranges[buffer], 1};
}

static weft_status clear(const weft_program *program, const wf_check_buffers *pair) {
    const wf_storage output = storage_of(program, pair->output);
    return wf_storage_write(&output, &(int32_t){0}, sizeof(int32_t));
}

weft_status wf_program_adopt_checks(weft_program *program, const weft_graph *graph) {
    wf_arena *arena = &program->arena;
    for (int i = 0; i < graph->check_messages.count; i++) {
        const wf_check_ports names = wf_check_ports_at(i);
        const wf_check_buffers pair = {wf_program_find(program, names.input),
                                       wf_program_find(program, names.output)};
        (void)WF_PUSH(arena, &program->check_messages,
                      wf_format(arena, "%s", graph->check_messages.items[i]));
        if (pair.output < 0)
            continue;
        (void)WF_PUSH(arena, &program->checks, pair);
        program->unset[pair.input] = false;
        WF_TRY(clear(program, &pair));
    }
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_program_carry_checks(weft_program *program) {
    for (int i = 0; i < program->checks.count; i++) {
        const wf_range *to = &program->ranges[program->checks.items[i].input];
        const wf_range *from = &program->ranges[program->checks.items[i].output];
        WF_TRY(weft_buffer_copy(to->buffer, to->offset, from->buffer, from->offset, from->size));
    }
    program->failed_check = WF_CHECKS_UNREAD;
    return WEFT_OK;
}

/* Every read of a run's results fails alike, and the next run starts afresh. */
weft_status wf_program_read_checks(weft_program *program) {
    int32_t failed = 0;
    for (int i = 0; i < program->checks.count && program->failed_check == WF_CHECKS_UNREAD; i++) {
        const wf_storage output = storage_of(program, program->checks.items[i].output);
        int32_t own;
        WF_TRY(wf_storage_read(&output, &own, sizeof own));
        if (own > 0)
            WF_TRY(clear(program, &program->checks.items[i]));
        failed = failed > 0 ? failed : own;
    }
    if (program->failed_check == WF_CHECKS_UNREAD)
        program->failed_check = failed;
    if (program->failed_check == 0)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_LIMIT, "%s",
                   program->check_messages.items[program->failed_check - 1]);
}
