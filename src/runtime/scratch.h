/* Scratch buffers that the programs of some models share. Runs follow each other, and leave nothing
 * in these, so the programs together need about as much as the largest alone. */
#ifndef WF_RUNTIME_SCRATCH_H
#define WF_RUNTIME_SCRATCH_H

#include "base/arena.h"
#include "weft/program.h"

struct wf_plan_buffer;

/* A zeroed one is empty. A plan's largest scratch buffer is the first of these, and so on. */
typedef struct wf_scratch {
    wf_arena arena;
    WF_LIST(weft_buffer *) buffers;
    uint64_t version; /* rises when a buffer is replaced */
    /* Inputs and outputs are shared too, so they last only until another program is used. */
    bool has_ports;
} wf_scratch;

/* `scratch` may be NULL. */
bool wf_scratch_holds(const wf_scratch *scratch, const struct wf_plan_buffer *buffer);

/* How many of a plan's bytes are there already, and making room for the rest. */
uint64_t wf_scratch_saving(const wf_scratch *scratch, const weft_plan *plan);
weft_status wf_scratch_reserve(wf_scratch *scratch, weft_device *device, const weft_plan *plan);

/* The memory of plans that share their scratch buffers, as weft_plan_memory counts it. Some of them
 * may be NULL. */
uint64_t wf_shared_plan_memory(const weft_plan *const *plans, int count);

/* Has a program that has no bind groups yet use its shared buffers. */
void wf_scratch_assign(weft_program *program);

/* Has any program use them as they now are, if it has any and they have changed. */
void wf_scratch_refresh(weft_program *program);

void wf_scratch_free(wf_scratch *scratch);

#endif
