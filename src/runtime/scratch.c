#include "runtime/scratch.h"

#include "graph/checks.h"
#include "runtime/program.h"

bool wf_scratch_holds(const wf_scratch *scratch, const wf_plan_buffer *buffer) {
    return scratch && (buffer->use == WF_BUFFER_SCRATCH ||
                       (scratch->has_ports && buffer->name && !wf_is_check_port(buffer->name)));
}

static int64_t size_at(const wf_scratch *scratch, int place) {
    bool exists = place < scratch->buffers.count;
    return exists ? (int64_t)weft_buffer_size(scratch->buffers.items[place]) : 0;
}

uint64_t wf_scratch_saving(const wf_scratch *scratch, const weft_plan *plan) {
    int64_t bytes = 0;
    for (int i = 0, place = 0; i < plan->buffers.count; i++)
        if (wf_scratch_holds(scratch, &plan->buffers.items[i]))
            bytes += wf_min(plan->buffers.items[i].bytes, size_at(scratch, place++));
    return (uint64_t)bytes;
}

/* The bytes of a plan's scratch buffer at this place among them; 0 if it has fewer. */
static int64_t planned_at(const weft_plan *plan, int place) {
    for (int i = 0; plan && i < plan->buffers.count; i++)
        if (plan->buffers.items[i].use == WF_BUFFER_SCRATCH && place-- == 0)
            return plan->buffers.items[i].bytes;
    return 0;
}

uint64_t wf_shared_plan_memory(const weft_plan *const *plans, int count) {
    uint64_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += weft_plan_memory(plans[i]);
    for (int place = 0;; place++) {
        int64_t apart = 0, largest = 0;
        for (int i = 0; i < count; i++) {
            apart += planned_at(plans[i], place);
            largest = wf_max(largest, planned_at(plans[i], place));
        }
        if (apart == 0)
            return bytes;
        bytes -= (uint64_t)(apart - largest);
    }
}

static weft_status reserve_one(wf_scratch *scratch, weft_device *device, int place, int64_t bytes) {
    if (place == scratch->buffers.count && !WF_PUSH(&scratch->arena, &scratch->buffers, NULL))
        return wf_fail_memory();
    weft_buffer **kept = &scratch->buffers.items[place], *larger;
    if (*kept && size_at(scratch, place) >= bytes)
        return WEFT_OK;
    WF_TRY(weft_buffer_create(device, (uint64_t)bytes, &larger));
    weft_buffer_destroy(*kept);
    *kept = larger;
    scratch->version++;
    return WEFT_OK;
}

weft_status wf_scratch_reserve(wf_scratch *scratch, weft_device *device, const weft_plan *plan) {
    for (int i = 0, place = 0; i < plan->buffers.count; i++)
        if (wf_scratch_holds(scratch, &plan->buffers.items[i]))
            WF_TRY(reserve_one(scratch, device, place++, plan->buffers.items[i].bytes));
    return WEFT_OK;
}

void wf_scratch_assign(weft_program *program) {
    const wf_scratch *scratch = program->scratch;
    const weft_plan *plan = program->plan;
    for (int i = 0, place = 0; i < plan->buffers.count; i++) {
        if (!wf_scratch_holds(scratch, &plan->buffers.items[i]))
            continue;
        program->ranges[i] =
            (wf_range){scratch->buffers.items[place++], 0, (uint64_t)plan->buffers.items[i].bytes};
    }
    program->scratch_version = scratch->version;
}

void wf_scratch_refresh(weft_program *program) {
    if (!program->scratch || program->scratch->version == program->scratch_version)
        return;
    for (int i = 0; i < program->plan->buffers.count; i++)
        if (wf_scratch_holds(program->scratch, &program->plan->buffers.items[i]))
            wf_program_unbind(program, i);
    wf_scratch_assign(program);
}

void wf_scratch_free(wf_scratch *scratch) {
    for (int i = 0; i < scratch->buffers.count; i++)
        weft_buffer_destroy(scratch->buffers.items[i]);
    wf_arena_free(&scratch->arena);
}
