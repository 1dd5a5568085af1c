#include "lm/train/process_group.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "graph/model.h"
#include "runtime/program.h"
#include "train/trainer.h"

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

/* ---- Gradients ---- */

enum {
    BUCKETS_UNDER_WAY = 2 /* one is summed while the device fills the other */
};

typedef struct bucket {
    float *values;
    size_t filled;             /* in floats */
    WF_LIST(wf_range) sources; /* of its values, in order */
} bucket;

typedef struct exchange {
    const weft_lm_team *team;
    weft_program *program; /* whose run has begun */
    int queued;            /* of its steps */
    size_t room;           /* of a bucket, in floats */
    bucket buckets[BUCKETS_UNDER_WAY];
    int open; /* the one that is being filled */
    wf_arena arena;
} exchange;

static weft_status queue_up_to(exchange *self, int end) {
    int first = self->queued;
    self->queued = (int)wf_max(first, end);
    return wf_device_submit(self->program->device, self->program->dispatches + first,
                            self->queued - first);
}

/* A wait would be for the later steps too, so it serves only for the last bucket. */
static weft_status await(const exchange *self, const bucket *full) {
    weft_device *device = self->program->device;
    if (self->buckets[(self->open + 1) % BUCKETS_UNDER_WAY].filled == 0)
        return weft_device_wait(device);
    for (bool arrived = false; !arrived;)
        WF_TRY(
            weft_device_poll_fetch(device, full->values, full->filled * sizeof(float), &arrived));
    return WEFT_OK;
}

static weft_status average(const exchange *self, bucket *full) {
    if (full->filled == 0)
        return WEFT_OK;
    WF_TRY(await(self, full));
    WF_TRY(self->team->sum(full->values, full->filled, self->team->user));
    for (size_t i = 0; i < full->filled; i++)
        full->values[i] /= (float)self->team->size;
    const char *next = (const char *)full->values;
    for (int i = 0; i < full->sources.count; i++) {
        const wf_range *source = &full->sources.items[i];
        WF_TRY(weft_buffer_write(source->buffer, source->offset, next, (size_t)source->size));
        next += source->size;
    }
    full->filled = 0;
    full->sources.count = 0;
    return WEFT_OK;
}

/* Empties the oldest bucket, which is then the open one. */
static weft_status turn(exchange *self) {
    self->open = (self->open + 1) % BUCKETS_UNDER_WAY;
    return average(self, &self->buckets[self->open]);
}

static weft_status pour(exchange *self, wf_range rest) {
    while (rest.size > 0) {
        if (self->buckets[self->open].filled == self->room)
            WF_TRY(turn(self));
        bucket *open = &self->buckets[self->open];
        uint64_t room = (self->room - open->filled) * sizeof(float);
        wf_range part = {rest.buffer, rest.offset, rest.size < room ? rest.size : room};
        if (!WF_PUSH(&self->arena, &open->sources, part))
            return wf_fail_memory();
        WF_TRY(weft_buffer_fetch(part.buffer, part.offset, open->values + open->filled,
                                 (size_t)part.size));
        open->filled += (size_t)part.size / sizeof(float);
        rest.offset += part.size;
        rest.size -= part.size;
    }
    return WEFT_OK;
}

/* The backward pass finishes the gradients in about the reverse of their order. Every process takes
 * exactly that, since their plans may differ. */
static weft_status pour_all(exchange *self) {
    const weft_model *model = self->program->model;
    int *ends = WF_NEW(&self->arena, int, model->variables.count);
    if (!ends)
        return wf_fail_memory();
    wf_find_last_uses(self->program, ends);
    for (int i = model->variables.count - 1; i >= 0; i--) {
        const wf_variable *variable = model->variables.items[i];
        if (variable->info.role != WEFT_ROLE_GRADIENT)
            continue;
        WF_TRY(queue_up_to(self, ends[i]));
        for (int j = 0; j < variable->piece_count; j++)
            WF_TRY(pour(self, variable->pieces[j]));
    }
    WF_TRY(queue_up_to(self, self->program->plan->steps.count));
    for (int i = 0; i < BUCKETS_UNDER_WAY; i++)
        WF_TRY(turn(self));
    return WEFT_OK;
}

weft_status wf_process_group_accumulate(const weft_lm_team *team, weft_trainer *trainer,
                                        size_t bucket_floats) {
    exchange self = {team, weft_trainer_program(trainer), .room = bucket_floats};
    float *values = malloc(BUCKETS_UNDER_WAY * bucket_floats * sizeof *values);
    if (!values)
        return wf_fail_memory();
    for (int i = 0; i < BUCKETS_UNDER_WAY; i++)
        self.buckets[i].values = values + (size_t)i * bucket_floats;
    weft_status status = wf_trainer_begin_batch(trainer);
    if (status == WEFT_OK)
        status = pour_all(&self);
    /* Queued reads may still point into the buckets. */
    if (status != WEFT_OK && weft_device_wait(self.program->device) != WEFT_OK)
        status = WEFT_ERROR_DEVICE;
    free(values);
    wf_arena_free(&self.arena);
    return status;
}
