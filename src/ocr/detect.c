/* A page that is too large for one run is seen through windows that overlap along its long side.
 * Their maps are joined before boxes are looked for, so a line may cross from one to the next. */
#include "ocr/detect.h"

#include <math.h>
#include <string.h>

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

static const char fill_body[] =
    "let pixel = vec2u(item % sizes.width + sizes.left, item / sizes.width + sizes.top);\n"
    "let color = bilinear((vec2f(pixel) + 0.5) * vec2f(sizes.step_x, sizes.step_y));\n"
    "let value = color / 127.5 - 1.0;\n"
    "$input[item] = value.x;\n"
    "$input[sizes.items + item] = value.y;\n"
    "$input[2 * sizes.items + item] = value.z;";

static weft_status fill_input(const detection *job, int left, int top) {
    weft_device *device = job->networks->device;
    wf_input_size size = job->network->size;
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
                        fill_body, (weft_buffer *[]){job->page->pixels, job->network->input});
}

/* Four pixels of the map. One is text if it is above the threshold, or if its neighbour to the
 * left, above, or both is; that closes gaps of one pixel. */
static const char pack_body[] =
    "let words = sizes.width / 4;\n"
    "let above = select(item, item - words, item >= words);\n"
    "let here = $probabilities[item];\n"
    "let column = max(here, $probabilities[above]);\n"
    "var before = 0.0;\n"
    "if item % words > 0 {\n"
    "    before = max($probabilities[item - 1].w, $probabilities[above - 1].w);\n"
    "}\n"
    "let is_text = max(column, vec4f(before, column.xyz)) > vec4f(sizes.threshold);\n"
    "let bytes = vec4u(round(saturate(here) * $scale)) | select(vec4u(), vec4u($text), is_text);\n"
    "$map[item] = dot(bytes, vec4u(1, 1 << 8, 1 << 16, 1 << 24));";

static weft_status read_window(const detection *job, uint8_t *pixels) {
    weft_device *device = job->networks->device;
    wf_input_size size = job->network->size;
    int64_t count = (int64_t)size.width * size.height;
    wf_kernel kernel = {.target = &device->target};
    wf_stage_bind(&kernel, "probabilities", 0, "vec4f", WF_READ);
    wf_stage_bind(&kernel, "map", 1, "u32", WF_READ_WRITE);
    wf_define(&kernel, "scale", "%d", WF_MAP_PROBABILITY);
    wf_define(&kernel, "text", "%d", WF_MAP_TEXT);
    wf_size_u32(&kernel, "width", size.width);
    wf_size_f32(&kernel, "threshold", job->threshold);
    WF_TRY(wf_stage_run(device, &kernel, "text_map", count / PIXELS_IN_A_WORD, pack_body,
                        (weft_buffer *[]){job->network->output, *job->packed}));
    return weft_buffer_read(*job->packed, 0, pixels, (size_t)count);
}

/* Sets the map from the window that starts at `start`, but for its first `skip` pixels that way. */
static weft_status run_window(const detection *job, int start, int skip, uint8_t *pixels) {
    wf_input_size size = job->network->size;
    int left = job->is_tall ? 0 : start, top = job->is_tall ? start : 0;
    WF_TRY(fill_input(job, left, top));
    WF_TRY(weft_program_run(job->network->program));
    WF_TRY(read_window(job, pixels));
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
