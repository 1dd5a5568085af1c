#include "lm/train/process_group.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "graph/model.h"

weft_status wf_process_group_check(const weft_lm_team *team) {
    if (team->size < 0 || team->rank < 0 || team->rank >= wf_process_count(team))
        return wf_fail(WEFT_ERROR_ARGUMENT, "a team of %d has no rank %d", team->size, team->rank);
    if (team->size > 1)
        WF_REQUIRE(team->sum);
    return WEFT_OK;
}

/* In two parts, so that counts stay exact beyond a float's 24 bits. */
weft_status wf_process_group_sum(const weft_lm_team *team, double *number) {
    const double unit = 1 << 16;
    if (team->size <= 1)
        return WEFT_OK;
    double units = trunc(*number / unit);
    float parts[] = {(float)units, (float)(*number - units * unit)};
    WF_TRY(team->sum(parts, WF_COUNT(parts), team->user));
    *number = parts[0] * unit + parts[1];
    return WEFT_OK;
}

typedef struct bucket {
    float *values;
    size_t filled, room;       /* in floats */
    WF_LIST(wf_range) sources; /* of its values, in order */
    wf_arena arena;
} bucket;

static weft_status exchange(const weft_lm_team *team, weft_device *device, bucket *self) {
    WF_TRY(weft_device_wait(device));
    WF_TRY(team->sum(self->values, self->filled, team->user));
    for (size_t i = 0; i < self->filled; i++)
        self->values[i] /= (float)team->size;
    const char *next = (const char *)self->values;
    for (int i = 0; i < self->sources.count; i++) {
        const wf_range *source = &self->sources.items[i];
        WF_TRY(weft_buffer_write(source->buffer, source->offset, next, (size_t)source->size));
        next += source->size;
    }
    self->filled = 0;
    self->sources.count = 0;
    return WEFT_OK;
}

static weft_status pour(const weft_lm_team *team, weft_device *device, wf_range rest,
                        bucket *self) {
    while (rest.size > 0) {
        if (self->filled == self->room)
            WF_TRY(exchange(team, device, self));
        uint64_t room = (self->room - self->filled) * sizeof(float);
        wf_range part = {rest.buffer, rest.offset, rest.size < room ? rest.size : room};
        if (!WF_PUSH(&self->arena, &self->sources, part))
            return wf_fail_memory();
        WF_TRY(weft_buffer_fetch(part.buffer, part.offset, self->values + self->filled,
                                 (size_t)part.size));
        self->filled += (size_t)part.size / sizeof(float);
        rest.offset += part.size;
        rest.size -= part.size;
    }
    return WEFT_OK;
}

static weft_status pour_all(const weft_lm_team *team, weft_model *model, bucket *self) {
    for (int i = 0; i < model->variables.count; i++) {
        const wf_variable *variable = model->variables.items[i];
        for (int j = 0; j < variable->piece_count && variable->info.role == WEFT_ROLE_GRADIENT; j++)
            WF_TRY(pour(team, model->device, variable->pieces[j], self));
    }
    return exchange(team, model->device, self);
}

weft_status wf_process_group_average(const weft_lm_team *team, weft_model *model,
                                     size_t bucket_floats) {
    if (team->size <= 1)
        return WEFT_OK;
    bucket self = {malloc(bucket_floats * sizeof(float)), .room = bucket_floats};
    weft_status status = self.values ? pour_all(team, model, &self) : wf_fail_memory();
    /* Queued reads may still point into the bucket. */
    if (status != WEFT_OK && weft_device_wait(model->device) != WEFT_OK)
        status = WEFT_ERROR_DEVICE;
    free(self.values);
    wf_arena_free(&self.arena);
    return status;
}
