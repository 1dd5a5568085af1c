#include "lm/generate/sampler.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "device/device.h"
#include "lm/generate/sampler.wgsl.h"

enum {
    MOST_TILES = 2048,
    SUMMARY_THREADS = 64,
    TILE_BYTES = 20,
    OPERATIONS_FOR_A_LOGIT = 100,
    NO_POSITION = -1
};

/* The bindings and the kernels of sampler.wgsl. */
enum {
    SETTINGS,
    LOGITS,
    MASKS,
    COUNTS,
    TILES,
    TOKENS,
    POSITIONS,
    DRAWS,
    BUFFERS
};

enum {
    SUMMARIZE,
    DRAW,
    KERNELS
};

typedef struct row_settings {
    wf_sampling sampling;
    int32_t first_position;
    uint32_t is_penalized, is_masked;
} row_settings;

/* Whose counts a row has on the device, and after how many draws. */
typedef struct counts_owner {
    uint64_t id;
    uint32_t drawn;
} counts_owner;

struct wf_sampler {
    weft_device *device;
    wf_sampler_size size;
    int64_t tiles;
    wf_arena arena;
    weft_buffer *buffers[BUFFERS];
    wf_shader shaders[KERNELS];
    wf_dispatch dispatches[KERNELS]; /* with no pipelines on a CPU */
    /* For each row. */
    row_settings *settings;
    int32_t *tokens, *positions;
    counts_owner *owners;
    wf_draw *draws; /* [rows, WF_MOST_BURST] */
    /* Of one row. */
    float *logits, *gaps;
};

static bool draws_on_host(const weft_device *device) {
    return device->target.is_host || device->target.device_class == WF_CLASS_CPU;
}

int64_t wf_sampler_most_burst(const weft_device *device) {
    return draws_on_host(device) ? 1 : WF_MOST_BURST;
}

static size_t mask_bytes(const wf_sampler *self) {
    return (size_t)wf_ceil_div(self->size.choices, WF_MASK_BITS) * sizeof(uint32_t);
}

static size_t counts_bytes(const wf_sampler *self) {
    return (size_t)self->size.choices * sizeof(float);
}

/* ---- Making one ---- */

/* Few texts have penalties, so the counts get their size on first use. */
static weft_status create_buffers(wf_sampler *self) {
    const size_t row_bytes[BUFFERS] = {[SETTINGS] = sizeof(row_settings),
                                       [LOGITS] = (size_t)self->size.vocabulary * sizeof(float),
                                       [MASKS] = mask_bytes(self),
                                       [COUNTS] = sizeof(float),
                                       [TILES] = (size_t)self->tiles * TILE_BYTES,
                                       [TOKENS] = sizeof(int32_t),
                                       [POSITIONS] = sizeof(int32_t),
                                       [DRAWS] = WF_MOST_BURST * sizeof(wf_draw)};
    for (int i = 0; i < BUFFERS; i++)
        WF_TRY(weft_buffer_create(self->device, (uint64_t)self->size.rows * row_bytes[i],
                                  &self->buffers[i]));
    return WEFT_OK;
}

/* Samplers of any number of rows share these pipelines. */
static weft_status compile(wf_sampler *self) {
    static const char *const names[KERNELS] = {"summarize logits", "draw tokens"};
    static const char *const kernels[KERNELS] = {summarize_wgsl, draw_wgsl};
    const char *sizes = wf_format(
        &self->arena,
        "const MOST_BURST = %du;\nconst VOCABULARY = %du;\nconst CHOICES = %du;\n"
        "const TILES = %du;\n",
        WF_MOST_BURST, (int)self->size.vocabulary, (int)self->size.choices, (int)self->tiles);
    wf_pipeline *pipelines[KERNELS];
    for (int i = 0; i < KERNELS; i++) {
        wf_shader *shader = &self->shaders[i];
        const char *wgsl = wf_format(&self->arena, "%s%s%s", sizes, sampler_wgsl, kernels[i]);
        *shader = (wf_shader){names[i], wgsl, "main", BUFFERS, .trusted = true};
        for (int binding = COUNTS; binding < BUFFERS; binding++)
            shader->access[binding] = WF_READ_WRITE;
    }
    if (self->arena.failed)
        return wf_fail_memory();
    WF_TRY(wf_device_pipelines(self->device, self->shaders, KERNELS, pipelines));
    for (int i = 0; i < KERNELS; i++)
        self->dispatches[i].pipeline = pipelines[i];
    return WEFT_OK;
}

static weft_status build(wf_sampler *self) {
    wf_arena *arena = &self->arena;
    int64_t rows = self->size.rows;
    self->tiles = wf_min(wf_round_up(self->size.choices, SUMMARY_THREADS), MOST_TILES);
    self->settings = WF_NEW(arena, row_settings, rows);
    self->tokens = WF_NEW(arena, int32_t, rows);
    self->positions = WF_NEW(arena, int32_t, rows);
    self->owners = WF_NEW(arena, counts_owner, rows);
    self->draws = WF_NEW(arena, wf_draw, rows * WF_MOST_BURST);
    self->logits = WF_NEW(arena, float, self->size.vocabulary);
    self->gaps = WF_NEW(arena, float, self->size.choices);
    if (arena->failed)
        return wf_fail_memory();
    WF_TRY(create_buffers(self));
    return draws_on_host(self->device) ? WEFT_OK : compile(self);
}

weft_status wf_sampler_create(weft_device *device, wf_sampler_size size, wf_sampler **sampler) {
    wf_sampler *made = calloc(1, sizeof *made);
    if (!made)
        return wf_fail_memory();
    *made = (wf_sampler){device, size};
    weft_status status = build(made);
    if (status == WEFT_OK)
        *sampler = made;
    else
        wf_sampler_destroy(made);
    return status;
}

static void unbind(wf_sampler *self) {
    for (wf_dispatch *each = self->dispatches; each < self->dispatches + KERNELS; each++) {
        if (each->bind_group)
            wf_backend_release_bind_group(self->device->backend, each->bind_group);
        each->bind_group = NULL;
    }
}

void wf_sampler_destroy(wf_sampler *sampler) {
    if (!sampler)
        return;
    unbind(sampler);
    if (sampler->dispatches[0].pipeline)
        wf_device_let_go(sampler->device, sampler->shaders, KERNELS);
    for (int i = 0; i < BUFFERS; i++)
        weft_buffer_destroy(sampler->buffers[i]);
    wf_arena_free(&sampler->arena);
    free(sampler);
}

weft_status wf_sampler_connect(wf_sampler *sampler, weft_program *program, const char *port) {
    static const char *const ports[BUFFERS] = {
        [LOGITS] = "logits", [TOKENS] = "last_tokens", [POSITIONS] = "last_positions"};
    int buffer = 0;
    while (!ports[buffer] || strcmp(ports[buffer], port) != 0)
        buffer++;
    return weft_program_bind(program, port, sampler->buffers[buffer], 0);
}

/* ---- Drawing ---- */

static weft_status write_rows(wf_sampler *self, int buffer, const void *data, size_t row_bytes) {
    return weft_buffer_write(self->buffers[buffer], 0, data, (size_t)self->size.rows * row_bytes);
}

weft_status wf_sampler_feed(wf_sampler *sampler, const wf_sampler_row *rows, int64_t count) {
    for (int64_t row = 0; row < sampler->size.rows; row++) {
        sampler->tokens[row] = row < count ? rows[row].token : 0;
        sampler->positions[row] = row < count ? rows[row].position : NO_POSITION;
    }
    WF_TRY(write_rows(sampler, TOKENS, sampler->tokens, sizeof(int32_t)));
    return write_rows(sampler, POSITIONS, sampler->positions, sizeof(int32_t));
}

/* The device counts its own draws, so a text that keeps its row sends its counts once. */
static weft_status write_counts(wf_sampler *self, int64_t row, const wf_draw_request *request) {
    size_t size = counts_bytes(self);
    if (weft_buffer_size(self->buffers[COUNTS]) < (uint64_t)self->size.rows * size) {
        weft_buffer *whole;
        WF_TRY(weft_buffer_create(self->device, (uint64_t)self->size.rows * size, &whole));
        unbind(self);
        weft_buffer_destroy(self->buffers[COUNTS]);
        self->buffers[COUNTS] = whole;
    }
    counts_owner owner = self->owners[row];
    self->owners[row] = (counts_owner){0};
    if (owner.id == request->counts_id && owner.drawn == request->sampling.drawn)
        return WEFT_OK;
    return weft_buffer_write(self->buffers[COUNTS], (uint64_t)row * size, request->counts, size);
}

static weft_status write_requests(wf_sampler *self, const wf_sampler_row *rows, int64_t count) {
    for (int64_t row = 0; row < count; row++) {
        const wf_draw_request *request = &rows[row].request;
        self->settings[row] = (row_settings){request->sampling, rows[row].position,
                                             request->counts != NULL, request->mask != NULL};
        if (request->counts)
            WF_TRY(write_counts(self, row, request));
        if (request->mask)
            WF_TRY(weft_buffer_write(self->buffers[MASKS], (uint64_t)row * mask_bytes(self),
                                     request->mask, mask_bytes(self)));
    }
    return write_rows(self, SETTINGS, self->settings, sizeof(row_settings));
}

static weft_status prepare_dispatches(wf_sampler *self, int64_t count) {
    const uint32_t workgroups[KERNELS][3] = {
        [SUMMARIZE] = {(uint32_t)(self->tiles / SUMMARY_THREADS), (uint32_t)count, 1},
        [DRAW] = {(uint32_t)count, 1, 1}};
    wf_range ranges[BUFFERS];
    for (int i = 0; i < BUFFERS; i++)
        ranges[i] = (wf_range){self->buffers[i], 0, weft_buffer_size(self->buffers[i])};
    for (int i = 0; i < KERNELS; i++) {
        wf_dispatch *dispatch = &self->dispatches[i];
        memcpy(dispatch->workgroups, workgroups[i], sizeof dispatch->workgroups);
        dispatch->work = (double)(count * self->size.choices * OPERATIONS_FOR_A_LOGIT);
        if (!dispatch->bind_group)
            WF_TRY(wf_device_bind(self->device, &self->shaders[i], dispatch->pipeline, ranges,
                                  &dispatch->bind_group));
    }
    return WEFT_OK;
}

static weft_status run_on_device(wf_sampler *self, weft_program *program,
                                 const wf_sampler_row *rows, int64_t count, int64_t steps) {
    WF_TRY(write_requests(self, rows, count));
    WF_TRY(prepare_dispatches(self, count));
    for (int64_t step = 0; step < steps; step++) {
        WF_TRY(weft_program_run(program));
        WF_TRY(wf_device_submit(self->device, self->dispatches, KERNELS));
    }
    WF_TRY(weft_buffer_read(self->buffers[DRAWS], 0, self->draws,
                            (size_t)(count * WF_MOST_BURST) * sizeof(wf_draw)));
    for (int64_t row = 0; row < count; row++) {
        const wf_draw_request *request = &rows[row].request;
        if (request->counts)
            self->owners[row] =
                (counts_owner){request->counts_id, request->sampling.drawn + (uint32_t)steps};
    }
    return WEFT_OK;
}

static weft_status run_on_host(wf_sampler *self, weft_program *program, const wf_sampler_row *rows,
                               int64_t count) {
    WF_TRY(weft_program_run(program));
    for (int64_t row = 0; row < count; row++) {
        const float *logits;
        WF_TRY(wf_sampler_logits(self, row, &logits));
        self->draws[row * WF_MOST_BURST] =
            wf_sample(&rows[row].request, logits, (int32_t)self->size.choices, self->gaps);
    }
    return WEFT_OK;
}

weft_status wf_sampler_run(wf_sampler *sampler, weft_program *program, const wf_sampler_row *rows,
                           int64_t count, int64_t steps) {
    return draws_on_host(sampler->device) ? run_on_host(sampler, program, rows, count)
                                          : run_on_device(sampler, program, rows, count, steps);
}

const wf_draw *wf_sampler_draw(const wf_sampler *sampler, int64_t row, int64_t step) {
    return &sampler->draws[row * WF_MOST_BURST + step];
}

weft_status wf_sampler_logits(wf_sampler *sampler, int64_t row, const float **logits) {
    size_t size = (size_t)sampler->size.vocabulary * sizeof(float);
    *logits = sampler->logits;
    return weft_buffer_read(sampler->buffers[LOGITS], (uint64_t)row * size, sampler->logits, size);
}
