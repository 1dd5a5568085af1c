/* A page that is too large for one run is seen through windows that overlap along its long side.
 * Their maps are joined before boxes are looked for, so a line may cross from one to the next. */
#include "ocr/detect.h"

#include <math.h>
#include <string.h>

#include "ocr/detect.wgsl.h"
#include "ocr/spans.h"
#include "ocr/stage.h"

enum {
    MOST_ASPECT = 8, /* a page is enlarged at most until its long side is this times min_side */
    MOST_WINDOW_PIXELS = 4400000,
    OVERLAP = 256,
    LEAST_WINDOW = 2 * OVERLAP,
    PIXELS_IN_A_WORD = 4
};

typedef struct detection {
    wf_networks *networks;
    const wf_page *page;
    double threshold;
    wf_text_map *map;
    weft_buffer **packed;
    bool is_tall;
    wf_network *network; /* for one window */
} detection;

typedef struct filling {
    const detection *job;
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
    const detection *job = self->job;
    const wf_input_size size = job->network->size;
    const float step_x = (float)((double)job->page->width / job->map->width);
    const float step_y = (float)((double)job->page->height / job->map->height);
    float *row = (float *)wf_memory_of(job->network->input) + y * size.width;
    for (int x = 0; x < size.width; x++)
        wf_put_pixel(row + x, (int64_t)size.width * size.height,
                     wf_bilinear(page_at, argument, ((float)(self->left + x) + 0.5f) * step_x,
                                 ((float)(self->top + y) + 0.5f) * step_y));
}

static weft_status fill_input(const detection *job, int left, int top) {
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
    const detection *job = argument;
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

static weft_status pack_map(const detection *job) {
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

/* Sets the map from the window that starts at `start`, but for its first `skip` pixels that way. */
static weft_status run_window(const detection *job, int start, int skip, uint8_t *pixels) {
    wf_input_size size = job->network->size;
    int left = job->is_tall ? 0 : start, top = job->is_tall ? start : 0;
    WF_TRY(fill_input(job, left, top));
    WF_TRY(weft_program_run(job->network->program));
    WF_TRY(pack_map(job));
    WF_TRY(weft_buffer_read(*job->packed, 0, pixels, (size_t)size.width * (size_t)size.height));
    int x = job->is_tall ? 0 : skip;
    for (int y = job->is_tall ? skip : 0; y < size.height && pixels != job->map->pixels; y++)
        memcpy(job->map->pixels + (size_t)(top + y) * (size_t)job->map->width + left + x,
               pixels + (size_t)y * (size_t)size.width + x, (size_t)(size.width - x));
    return WEFT_OK;
}

/* Takes the largest windows that the device's limits and its memory allow. */
static weft_status choose_windows(detection *job, int length, int breadth, wf_spans *windows) {
    for (int most = MOST_WINDOW_PIXELS / breadth;; most = windows->length - WF_GRID) {
        *windows =
            wf_spans_cover(length, (int)wf_max(most - most % WF_GRID, LEAST_WINDOW), OVERLAP);
        wf_input_size size = {WF_DETECTOR, 1, job->is_tall ? windows->length : breadth,
                              job->is_tall ? breadth : windows->length};
        weft_status status = wf_stage_reserve(job->networks->device,
                                              (int64_t)windows->length * breadth, job->packed);
        if (status == WEFT_OK)
            status = wf_networks_get(job->networks, size, &job->network);
        bool too_large = status == WEFT_ERROR_LIMIT || status == WEFT_ERROR_MEMORY;
        if (!too_large || windows->length <= LEAST_WINDOW)
            return status;
    }
}

weft_status wf_detect(wf_networks *networks, const wf_page *page,
                      const weft_ocr_read_options *options, weft_buffer **scratch, wf_arena *arena,
                      wf_text_map *map) {
    double longer = fmax(page->width, page->height), shorter = fmin(page->width, page->height);
    double scale = fmax(1, options->min_side / fmax(shorter, longer / MOST_ASPECT));
    map->width = wf_scale_side(page->width, scale);
    map->height = wf_scale_side(page->height, scale);
    detection job = {networks, page,    options->pixel_threshold,
                     map,      scratch, .is_tall = map->height > map->width};
    int length = (int)wf_max(map->width, map->height);
    int breadth = (int)wf_min(map->width, map->height);
    wf_spans windows;
    WF_TRY(choose_windows(&job, length, breadth, &windows));

    map->pixels = wf_arena_alloc(arena, (size_t)length, (size_t)breadth);
    uint8_t *pixels = windows.count == 1
                          ? map->pixels
                          : wf_arena_alloc(arena, (size_t)windows.length, (size_t)breadth);
    if (!map->pixels || !pixels)
        return wf_fail_memory();
    for (int i = 0; i < windows.count; i++) {
        int start = (int)wf_min((int64_t)i * windows.step, length - windows.length);
        WF_TRY(run_window(&job, start, i > 0 ? OVERLAP / 2 : 0, pixels));
    }
    return WEFT_OK;
}
