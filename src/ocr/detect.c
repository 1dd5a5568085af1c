/* The maps of a page's windows are joined before boxes are looked for, so a line may cross from one
 * to the next. */
#include "ocr/detect.h"

#include <math.h>
#include <string.h>

#include "ocr/detect.wgsl.h"
#include "ocr/stage.h"

enum {
    MOST_ASPECT = 8, /* a page is enlarged at most until its long side is this times min_side */
    MOST_WINDOW_PIXELS = 4400000,
    OVERLAP = 256,
    LEAST_WINDOW = 2 * OVERLAP,
    PIXELS_IN_A_WORD = 4
};

typedef struct detecting {
    wf_networks *networks;
    const wf_page *page;
    double threshold;
    const wf_text_map *map;
    weft_buffer **packed;
    wf_network *network; /* for one window */
} detecting;

typedef struct filling {
    const detecting *job;
    const uint32_t *pixels;
    int left, top;
} filling;

static wf_levels page_at(void *argument, int x, int y) {
    const filling *self = argument;
    return wf_page_at(self->job->page, self->pixels, x, y);
}

static void fill_row(void *argument, int64_t y, int thread) {
    (void)thread;
    const filling *self = argument;
    const detecting *job = self->job;
    const wf_input_size size = job->network->size;
    const float step_x = (float)((double)job->page->width / job->map->width);
    const float step_y = (float)((double)job->page->height / job->map->height);
    float *row = (float *)wf_memory_of(job->network->input) + y * size.width;
    for (int x = 0; x < size.width; x++)
        wf_put_pixel(row + x, (int64_t)size.width * size.height,
                     wf_bilinear(page_at, argument, ((float)(self->left + x) + 0.5f) * step_x,
                                 ((float)(self->top + y) + 0.5f) * step_y));
}

static weft_status fill_input(const detecting *job, int left, int top) {
    weft_device *device = job->networks->device;
    wf_input_size size = job->network->size;
    if (device->target.is_host)
        return wf_stage_share(device, fill_row,
                              &(filling){job, wf_memory_of(job->page->pixels), left, top},
                              size.height);
    wf_kernel kernel = {.target = &device->target};
    wf_page_declare(job->page, &kernel);
    wf_stage_declare_bilinear(&kernel, "page_at");
    wf_stage_bind(&kernel, "input", 1, "f32", WF_READ_WRITE);
    wf_size_u32(&kernel, "width", size.width);
    wf_size_u32(&kernel, "left", left);
    wf_size_u32(&kernel, "top", top);
    wf_size_f32(&kernel, "step_x", (double)job->page->width / job->map->width);
    wf_size_f32(&kernel, "step_y", (double)job->page->height / job->map->height);
    return wf_stage_run(device, &kernel, "detector_input", (int64_t)size.width * size.height,
                        fill_body_wgsl, (weft_buffer *[]){job->page->pixels, job->network->input});
}

static void pack_row(void *argument, int64_t y, int thread) {
    (void)thread;
    const detecting *job = argument;
    const int width = job->network->size.width;
    const float *here = (const float *)wf_memory_of(job->network->output) + y * width;
    const float *above = y > 0 ? here - width : here, threshold = (float)job->threshold;
    uint8_t *row = (uint8_t *)wf_memory_of(*job->packed) + y * width;
    bool was_text = false;
    for (int x = 0; x < width; x++) {
        bool is_text = here[x] > threshold || above[x] > threshold;
        float share = here[x] > 1 ? 1 : here[x] > 0 ? here[x] : 0;
        int level = wf_levels_of((wf_color){share * WF_MAP_PROBABILITY})[0];
        row[x] = (uint8_t)(level | (is_text || was_text ? WF_MAP_TEXT : 0));
        was_text = is_text;
    }
}

static weft_status pack_map(const detecting *job) {
    weft_device *device = job->networks->device;
    wf_input_size size = job->network->size;
    if (device->target.is_host)
        return wf_stage_share(device, pack_row, job, size.height);
    wf_kernel kernel = {.target = &device->target};
    wf_stage_bind(&kernel, "probabilities", 0, "vec4f", WF_READ);
    wf_stage_bind(&kernel, "map", 1, "u32", WF_READ_WRITE);
    wf_define(&kernel, "scale", "%d", WF_MAP_PROBABILITY);
    wf_define(&kernel, "text", "%d", WF_MAP_TEXT);
    wf_size_u32(&kernel, "width", size.width);
    wf_size_f32(&kernel, "threshold", job->threshold);
    return wf_stage_run(device, &kernel, "text_map",
                        (int64_t)size.width * size.height / PIXELS_IN_A_WORD, pack_body_wgsl,
                        (weft_buffer *[]){job->network->output, *job->packed});
}

static bool is_tall(const wf_text_map *map) {
    return map->height > map->width;
}

/* Where a window lies in the map. */
typedef struct window {
    int left, top, width, height;
    uint8_t *pixels;
} window;

static size_t window_bytes(const wf_detection *self) {
    return (size_t)self->windows.length * (size_t)wf_min(self->map.width, self->map.height);
}

static window window_at(const wf_detection *self, int index) {
    const wf_text_map *map = &self->map;
    const int length = self->windows.length;
    const int start =
        (int)wf_min((int64_t)index * self->windows.step, wf_max(map->width, map->height) - length);
    uint8_t *pixels = self->pixels + (size_t)index * window_bytes(self);
    return is_tall(map) ? (window){0, start, map->width, length, pixels}
                        : (window){start, 0, length, map->height, pixels};
}

static weft_status queue_window(const detecting *job, window part) {
    WF_TRY(fill_input(job, part.left, part.top));
    WF_TRY(weft_program_run(job->network->program));
    WF_TRY(pack_map(job));
    return weft_buffer_fetch(*job->packed, 0, part.pixels,
                             (size_t)part.width * (size_t)part.height);
}

/* Takes the largest windows that the device's limits and its memory allow. */
static weft_status choose_windows(detecting *job, wf_spans *windows) {
    const int length = (int)wf_max(job->map->width, job->map->height);
    const int breadth = (int)wf_min(job->map->width, job->map->height);
    for (int most = MOST_WINDOW_PIXELS / breadth;; most = windows->length - WF_GRID) {
        *windows =
            wf_spans_cover(length, (int)wf_max(most - most % WF_GRID, LEAST_WINDOW), OVERLAP);
        wf_input_size size = {WF_DETECTOR, 1, is_tall(job->map) ? windows->length : breadth,
                              is_tall(job->map) ? breadth : windows->length};
        weft_status status = wf_stage_reserve(job->networks->device,
                                              (int64_t)windows->length * breadth, job->packed);
        if (status == WEFT_OK)
            status = wf_networks_get(job->networks, size, &job->network);
        bool too_large = status == WEFT_ERROR_LIMIT || status == WEFT_ERROR_MEMORY;
        if (!too_large || windows->length <= LEAST_WINDOW)
            return status;
    }
}

weft_status wf_detection_start(wf_networks *networks, const wf_page *page,
                               const weft_ocr_read_options *options, weft_buffer **scratch,
                               wf_arena *arena, wf_detection *self) {
    double longer = fmax(page->width, page->height), shorter = fmin(page->width, page->height);
    double scale = fmax(1, options->min_side / fmax(shorter, longer / MOST_ASPECT));
    wf_text_map *map = &self->map;
    map->width = wf_scale_side(page->width, scale);
    map->height = wf_scale_side(page->height, scale);
    detecting job = {networks, page, options->pixel_threshold, map, scratch};
    WF_TRY(choose_windows(&job, &self->windows));

    const int count = self->windows.count;
    self->pixels = wf_arena_alloc(arena, (size_t)count, window_bytes(self));
    map->pixels =
        count == 1 ? self->pixels : wf_arena_alloc(arena, (size_t)map->height, (size_t)map->width);
    if (!map->pixels || !self->pixels)
        return wf_fail_memory();
    weft_status status = WEFT_OK;
    for (int i = 0; i < count && status == WEFT_OK; i++)
        status = queue_window(&job, window_at(self, i));
    if (status != WEFT_OK) /* so that nothing arrives in memory that has been freed */
        (void)weft_device_wait(networks->device);
    return status;
}

/* Sets the map from a window, but for the window's first `skip` pixels along the long side. */
static void join_window(const wf_text_map *map, window part, int skip) {
    const int x = is_tall(map) ? 0 : skip;
    for (int y = is_tall(map) ? skip : 0; y < part.height; y++)
        memcpy(map->pixels + (size_t)(part.top + y) * (size_t)map->width + part.left + x,
               part.pixels + (size_t)y * (size_t)part.width + x, (size_t)(part.width - x));
}

weft_status wf_detection_finish(weft_device *device, wf_detection *self) {
    const int count = self->windows.count;
    bool arrived;
    WF_TRY(
        weft_device_poll_fetch(device, self->pixels, (size_t)count * window_bytes(self), &arrived));
    if (!arrived)
        WF_TRY(weft_device_wait(device));
    for (int i = 0; i < count && count > 1; i++)
        join_window(&self->map, window_at(self, i), i > 0 ? OVERLAP / 2 : 0);
    return WEFT_OK;
}
