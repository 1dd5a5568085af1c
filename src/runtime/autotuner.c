/* Rivals run on buffers of their own. Those hold -1, 0 and 1, whose sums are exact in any
 * order, so a right tile gives the very bits that the usual one does. */
#include "runtime/autotuner.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "runtime/launch.h"

#define LEAST_GAIN 0.02 /* less may be noise, and the usual tile may share its pipeline */
#define WARMUP_SECONDS 0.2

enum {
    ROUNDS = 2, /* in a heat */
    MOST_HEATS = 100,
    WORD_BITS = 32,
    NUMBERS = 3,
    /* Operands repeat after this many, a prime so that no two rows are alike. */
    PATTERN_WORDS = 262139,
    /* Of a larger result only the end is compared, where the tiles are ragged. */
    COMPARED_BYTES = 2 * 1024 * 1024
};

static const struct {
    int bits;
    uint32_t numbers[NUMBERS];
} storage_types[] = {
    [WEFT_STORAGE_PLAIN] = {32, {0xbf800000, 0, 0x3f800000}},
    [WEFT_STORAGE_F16] = {16, {0xbc00, 0, 0x3c00}},
    [WEFT_STORAGE_BF16] = {16, {0xbf80, 0, 0x3f80}},
    /* As scales of blocks, these bytes are powers of two or 0, so that sums stay nearly exact. */
    [WEFT_STORAGE_Q8_0] = {16, {0x3c00, 0, 0x4000}},
};

typedef uint32_t pattern[PATTERN_WORDS];

typedef struct contest {
    weft_device *device;
    const wf_rivals *rivals;
    wf_arena arena;
    pattern *patterns; /* for each of those */
    wf_range *ranges;  /* for each number that a launch has for a buffer */
    int range_count;
} contest;

static pattern *make_patterns(void) {
    pattern *patterns = calloc(WF_COUNT(storage_types), sizeof *patterns);
    wf_random random = {0};
    for (size_t e = 0; patterns && e < WF_COUNT(storage_types); e++)
        for (int i = 0; i < PATTERN_WORDS; i++)
            for (int shift = 0; shift < WORD_BITS; shift += storage_types[e].bits)
                patterns[e][i] |= storage_types[e].numbers[wf_random_below(&random, NUMBERS)]
                                  << shift;
    return patterns;
}

/* `range` lies in the buffer of that binding. */
static weft_status fill(const contest *self, int binding, wf_range range) {
    const uint32_t *words =
        self->patterns[wf_min(self->rivals->storage_types[binding], WEFT_STORAGE_Q8_0)];
    for (uint64_t done = 0; done < range.size; done += sizeof(pattern))
        WF_TRY(weft_buffer_write(range.buffer, range.offset + done, words,
                                 (size_t)wf_min(sizeof(pattern), (int64_t)(range.size - done))));
    return WEFT_OK;
}

static weft_status create_buffers(contest *self) {
    const wf_launch *usual = &self->rivals->launches[0];
    for (int i = 0; i < usual->buffer_count; i++)
        self->range_count = (int)wf_max(self->range_count, usual->buffers[i] + 1);
    self->ranges = WF_NEW(&self->arena, wf_range, self->range_count);
    if (!self->ranges)
        return wf_fail_memory();
    for (int i = 0; i < usual->buffer_count; i++) {
        wf_range *range = &self->ranges[usual->buffers[i]];
        if (range->buffer)
            continue;
        range->size = (uint64_t)self->rivals->binding_bytes[i];
        WF_TRY(weft_buffer_create(self->device, range->size, &range->buffer));
        WF_TRY(fill(self, i, *range));
    }
    return WEFT_OK;
}

static wf_range compared_part(const contest *self, int buffer) {
    wf_range range = self->ranges[buffer];
    if (self->rivals->parts == 1 && range.size > COMPARED_BYTES)
        return (wf_range){range.buffer, range.size - COMPARED_BYTES, COMPARED_BYTES};
    return range;
}

/* Tiles cut a sum into parts at different places, so the parts are added first. */
static weft_status hash_result(const contest *self, wf_range range, uint64_t *hash) {
    float *values = malloc((size_t)range.size);
    if (!values)
        return wf_fail_memory();
    weft_status status = weft_buffer_read(range.buffer, range.offset, values, (size_t)range.size);
    size_t count = (size_t)range.size / sizeof *values;
    size_t share = count / (size_t)self->rivals->parts;
    for (size_t i = count; status == WEFT_OK && i-- > share;)
        values[i - share] += values[i];
    if (status == WEFT_OK)
        *hash = wf_hash(*hash, values, share * sizeof *values);
    free(values);
    return status;
}

/* Runs a rival from the same start as the others, and hashes all that it writes. */
static weft_status try_rival(const contest *self, int index, uint64_t *hash) {
    const wf_launch *usual = &self->rivals->launches[0];
    for (int i = 0; i < usual->buffer_count; i++)
        if (usual->shader.access[i] == WF_READ_WRITE)
            WF_TRY(fill(self, i, compared_part(self, usual->buffers[i])));
    WF_TRY(wf_launch_now(self->device, &self->rivals->launches[index], 1, self->ranges));
    *hash = WF_HASH_START;
    for (int i = 0; i < usual->buffer_count; i++)
        if (usual->shader.access[i] == WF_READ_WRITE)
            WF_TRY(hash_result(self, compared_part(self, usual->buffers[i]), hash));
    return WEFT_OK;
}

/* A GPU that idled while they compiled starts at a fifth of its clock. So the rivals take turns, in
 * heats, until it has worked for a while and the usual one has stopped gaining. */
static weft_status time_rivals(contest *self, double *least) {
    int count = self->rivals->count;
    wf_launch *turns = WF_NEW(&self->arena, wf_launch, ROUNDS * count);
    double *seconds = WF_NEW(&self->arena, double, count *ROUNDS);
    if (!turns || !seconds)
        return wf_fail_memory();
    for (int i = 0; i < ROUNDS * count; i++)
        turns[i] = self->rivals->launches[i % count];
    for (int i = 0; i < count; i++)
        least[i] = INFINITY;
    double total = 0;
    for (int heat = 0; heat < MOST_HEATS; heat++) {
        double before = least[0];
        WF_TRY(wf_launch_timed(self->device, turns, ROUNDS * count, self->ranges, seconds));
        for (int i = 0; i < ROUNDS * count; i++) {
            least[i % count] = fmin(least[i % count], seconds[i]);
            total += seconds[i];
        }
        if (total > WARMUP_SECONDS && least[0] > (1 - LEAST_GAIN) * before)
            break;
    }
    return WEFT_OK;
}

static weft_status hold(contest *self) {
    const wf_rivals *rivals = self->rivals;
    double *seconds = WF_NEW(&self->arena, double, rivals->count);
    if (!seconds)
        return wf_fail_memory();
    WF_TRY(create_buffers(self));
    WF_TRY(time_rivals(self, seconds));
    uint64_t expected;
    WF_TRY(try_rival(self, 0, &expected));
    int best = 0;
    int wrong = 0;
    for (int i = 1; i < rivals->count; i++) {
        uint64_t found;
        WF_TRY(try_rival(self, i, &found));
        wrong += found != expected;
        if (found == expected && seconds[i] < seconds[best] &&
            seconds[i] < (1 - LEAST_GAIN) * seconds[0])
            best = i;
    }
    const weft_tuning result = {rivals->launches[0].shader.name,
                                rivals->tiles[0],
                                rivals->tiles[best],
                                seconds[0],
                                seconds[best],
                                rivals->count,
                                wrong};
    wf_tile_choices *tile_choices = &self->device->tile_choices;
    WF_TRY(wf_keep_tile_choice(
        tile_choices, (wf_tile_choice){rivals->key, result.kernel, result.best_tile, true}));
    if (tile_choices->visit)
        tile_choices->visit(&result, tile_choices->user);
    return WEFT_OK;
}

weft_status wf_tune_plan(weft_device *device, const weft_plan *plan) {
    pattern *patterns = make_patterns();
    weft_status status = patterns ? WEFT_OK : wf_fail_memory();
    for (int i = 0; i < plan->steps.count && status == WEFT_OK; i++) {
        contest next = {device, plan->steps.items[i]->rivals, .patterns = patterns};
        const wf_tile_choice *known =
            next.rivals ? wf_find_tile_choice(&device->tile_choices, next.rivals->key) : NULL;
        if (next.rivals && !(known && known->is_fresh))
            status = hold(&next);
        for (int b = 0; next.ranges && b < next.range_count; b++)
            weft_buffer_destroy(next.ranges[b].buffer);
        wf_arena_free(&next.arena);
    }
    free(patterns);
    return status;
}
