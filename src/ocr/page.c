#include "ocr/page.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ocr/page.wgsl.h"
#include "ocr/pixels.h"
#include "ocr/spans.h"
#include "ocr/stage.h"
#include "ocr/survey.h"

/* An image that is longer than this, for its width, is reduced only as far as one of this shape
 * would be. Otherwise the text of a receipt or a scrolled screen would shrink to nothing. */
#define LONG_ASPECT 2.5

enum {
    MOST_PAGE_PIXELS = 30000000, /* which fit one binding under the default limits */
    LEAST_SIDE = 30,
    THIN_ASPECT = 8, /* an image that is wider than this gets margins */
    BAND_BYTES = 16 * 1024 * 1024,
    MOST_TAPS = 8,
    WORD = 4
};

int wf_scale_side(int side, double scale) {
    return WF_GRID * (int)fmax(1, rint(trunc(side * scale) / WF_GRID));
}

static void scale_page(wf_page *page, double scale) {
    page->width = wf_scale_side(page->width, scale);
    page->height = wf_scale_side(page->height, scale);
}

void wf_page_lay_out(wf_page *page, int width, int height, const weft_ocr_read_options *options) {
    page->width = width;
    page->height = height;
    double longer = fmax(width, height), shorter = fmin(width, height);
    double reduction = options->max_side / fmin(longer, LONG_ASPECT * shorter);
    reduction = fmin(reduction, sqrt(MOST_PAGE_PIXELS / (longer * shorter)));
    if (shorter < LEAST_SIDE)
        scale_page(page, fmin(LEAST_SIDE / shorter, WEFT_MAX_IMAGE_SIDE / longer));
    else if (reduction < 1)
        scale_page(page, reduction);

    /* The detector would enlarge a thin image until its letters were too large to find. */
    bool thin = page->height <= LEAST_SIDE || page->width > THIN_ASPECT * page->height;
    int64_t wanted = 2 * wf_max(wf_min(page->width, options->max_side) / THIN_ASPECT, LEAST_SIDE);
    page->margin = thin && !options->single_line ? (int)wf_max(wanted - page->height, 0) / 2 : 0;
    page->height += 2 * page->margin;
}

/* Some rows of the page, and the rows of the image that they are made from. */
typedef struct band {
    int first_row, rows;
    int first_source, sources;
} band;

typedef struct loading {
    wf_page *page;
    weft_device *device;
    const weft_pixels *image;
    double step_x, step_y; /* the image's pixels in one of the page's */
    int background;
    wf_pixel_layout format;
} loading;

static int taps_for(double step) {
    return (int)fmin(fmax(floor(step), 1), MOST_TAPS);
}

static wf_levels image_at(void *argument, int x, int y) {
    const loading *job = argument;
    const weft_pixels *image = job->image;
    const wf_pixel_layout format = job->format;
    const uint8_t *pixel = wf_row_of(image, (int)wf_min(wf_max(y, 0), image->height - 1)) +
                           wf_min(wf_max(x, 0), image->width - 1) * format.size;
    const wf_levels color = {pixel[format.blue], pixel[format.green], pixel[format.red]};
    if (format.alpha == WF_NO_ALPHA)
        return color;
    float alpha = (float)pixel[format.alpha] / 255;
    return wf_levels_of((float)job->background * (1 - alpha) + wf_color_of(color) * alpha);
}

/* The CPU backend needs no bands, since it reads the image where it lies. */
static void load_row(void *argument, int64_t y, int thread) {
    (void)thread;
    const loading *job = argument;
    const int across = taps_for(job->step_x), down = taps_for(job->step_y);
    uint32_t *row = (uint32_t *)wf_memory_of(job->page->pixels) + y * job->page->width;
    for (int x = 0; x < job->page->width; x++) {
        wf_color sum = {0};
        for (int i = 0; i < down; i++)
            for (int k = 0; k < across; k++)
                sum +=
                    wf_bilinear(image_at, argument,
                                ((float)x + ((float)k + 0.5f) / (float)across) * (float)job->step_x,
                                ((float)y + ((float)i + 0.5f) / (float)down) * (float)job->step_y);
        const wf_levels mean = wf_levels_of(sum / (float)(across * down));
        row[x] = (uint32_t)(mean[0] | mean[1] << 8 | mean[2] << 16);
    }
}

static weft_status resize_band(const loading *job, band part) {
    const wf_pixel_layout format = job->format;
    const wf_page *page = job->page;
    wf_kernel kernel = {.target = &job->device->target};
    wf_stage_bind(&kernel, "bytes", 0, "u32", WF_READ);
    wf_stage_bind(&kernel, "page", 1, "u32", WF_READ_WRITE);
    wf_size_u32(&kernel, "columns", job->image->width);
    wf_size_u32(&kernel, "rows", part.sources);
    wf_size_u32(&kernel, "pixel_size", format.size);
    wf_size_u32(&kernel, "red", format.red);
    wf_size_u32(&kernel, "green", format.green);
    wf_size_u32(&kernel, "blue", format.blue);
    wf_size_u32(&kernel, "alpha", format.alpha);
    wf_size_f32(&kernel, "background", job->background);
    wf_size_u32(&kernel, "width", page->width);
    wf_size_u32(&kernel, "start", (int64_t)part.first_row * page->width);
    wf_size_f32(&kernel, "top", part.first_row * job->step_y - part.first_source);
    wf_size_f32(&kernel, "step_x", job->step_x);
    wf_size_f32(&kernel, "step_y", job->step_y);
    wf_size_u32(&kernel, "taps_x", taps_for(job->step_x));
    wf_size_u32(&kernel, "taps_y", taps_for(job->step_y));
    wf_declare_once(&kernel, image_functions_wgsl);
    wf_stage_declare_bilinear(&kernel, "image_at");
    return wf_stage_run(job->device, &kernel, "load_page", (int64_t)part.rows * page->width,
                        load_body_wgsl, (weft_buffer *[]){page->upload, page->pixels});
}

/* Rows with no gap go from where they lie, but for the bytes after their last whole word. */
static weft_status upload_rows(weft_buffer *to, const uint8_t *bytes, size_t size) {
    const size_t whole = size - size % WORD;
    uint8_t last[WORD] = {0};
    memcpy(last, bytes + whole, size - whole);
    WF_TRY(weft_buffer_write(to, whole, last, WORD));
    return weft_buffer_write(to, 0, bytes, whole);
}

static weft_status upload_band(const loading *job, band part) {
    size_t row = wf_row_size(job->image);
    size_t size = (row * (size_t)part.sources / WORD + 1) * WORD;
    WF_TRY(wf_stage_reserve(job->device, (int64_t)size, &job->page->upload));
    if (job->image->stride == 0 || job->image->stride == row)
        return upload_rows(job->page->upload, wf_row_of(job->image, part.first_source),
                           row * (size_t)part.sources);
    uint8_t *bytes = calloc(size, 1);
    if (!bytes)
        return wf_fail_memory();
    for (int y = 0; y < part.sources; y++)
        memcpy(bytes + (size_t)y * row, wf_row_of(job->image, part.first_source + y), row);
    weft_status status = weft_buffer_write(job->page->upload, 0, bytes, size);
    free(bytes);
    return status;
}

/* An image may be larger than a binding, so it goes to the device in bands. */
weft_status wf_page_load(wf_page *page, weft_device *device, const weft_pixels *image,
                         const weft_ocr_read_options *options) {
    wf_page_lay_out(page, image->width, image->height, options);
    int rows = page->height - 2 * page->margin;
    WF_TRY(wf_stage_reserve(device, (int64_t)page->width * rows * WORD, &page->pixels));
    loading job = {page,
                   device,
                   image,
                   (double)image->width / page->width,
                   (double)image->height / rows,
                   wf_choose_background(image),
                   wf_layout_of(image)};
    if (device->target.is_host)
        return wf_stage_share(device, load_row, &job, rows);
    int band_rows = (int)fmin(fmax(BAND_BYTES / (double)wf_row_size(image) / job.step_y, 1), rows);
    for (int first = 0; first < rows; first += band_rows) {
        band part = {first, (int)wf_min(band_rows, rows - first),
                     (int)fmax(floor(first * job.step_y) - 1, 0)};
        double end = fmin(ceil((first + part.rows) * job.step_y) + 1, image->height);
        part.sources = (int)end - part.first_source;
        WF_TRY(upload_band(&job, part));
        WF_TRY(resize_band(&job, part));
    }
    return WEFT_OK;
}

void wf_page_free(wf_page *page) {
    weft_buffer_destroy(page->pixels);
    weft_buffer_destroy(page->upload);
    *page = (wf_page){0};
}

void wf_page_declare(const wf_page *page, wf_kernel *kernel) {
    wf_stage_bind(kernel, "page", 0, "u32", WF_READ);
    wf_size_u32(kernel, "page_width", page->width);
    wf_size_u32(kernel, "page_height", page->height);
    wf_size_u32(kernel, "margin", page->margin);
    wf_declare_once(kernel,
                    "fn page_at(at: vec2i) -> vec3f {\n"
                    "    let last = vec2i(vec2u(sizes.page_width, sizes.page_height)) - 1;\n"
                    "    let cell = vec2u(clamp(at, vec2i(), last));\n"
                    "    if cell.y < sizes.margin || cell.y >= sizes.page_height - sizes.margin {\n"
                    "        return vec3f();\n"
                    "    }\n"
                    "    let word = $page[(cell.y - sizes.margin) * sizes.page_width + cell.x];\n"
                    "    return unpack4x8unorm(word).xyz * 255.0;\n"
                    "}");
}
