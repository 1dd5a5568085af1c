#include "ocr/crops.h"

#include <math.h>

#include "ocr/crops.wgsl.h"
#include "ocr/stage.h"

wf_crop wf_crop_of(const wf_quad *box, int turns, int height) {
    wf_quad quad;
    for (int i = 0; i < WF_CORNERS; i++)
        quad.corners[i] = box->corners[(i + turns) % WF_CORNERS];
    wf_perspective view = wf_perspective_onto(&quad);
    double across = fmax(1, trunc(fmax(wf_quad_side(&quad, 0), wf_quad_side(&quad, 2))));
    double down = fmax(1, trunc(fmax(wf_quad_side(&quad, 1), wf_quad_side(&quad, 3))));
    return (wf_crop){.origin = {(float)view.origin.x, (float)view.origin.y},
                     .across = {(float)view.across.x, (float)view.across.y},
                     .down = {(float)view.down.x, (float)view.down.y},
                     .depth = {(float)view.depth.x, (float)view.depth.y},
                     .size = {(float)across, (float)down},
                     .shift = {(float)(turns >= 2), (float)(turns == 1 || turns == 2)},
                     .columns = (float)ceil(height * across / down)};
}

enum {
    STRIP = 64, /* columns of the input, in a task of the CPU backend */
    REMEMBERED_COLUMNS = 256
};

typedef struct cutting {
    const wf_page *page;
    const uint32_t *pixels;
    const wf_crop *crops;
    const wf_network *network;
} cutting;

/* A line is mostly enlarged, so a strip remembers the straight pixels of its latest two rows. */
typedef struct strip {
    const cutting *job;
    const wf_crop *crop;
    struct remembered {
        bool is_set;
        int x, y;
        wf_levels levels;
    } recent[2][REMEMBERED_COLUMNS];
} strip;

static float cubic(float distance) {
    float d = fabsf(distance);
    return d < 1 ? (1.25f * d - 2.25f) * d * d + 1 : -0.75f * (d - 1) * (d - 2) * (d - 2);
}

static wf_levels straighten(const cutting *job, const wf_crop *crop, const int at[2]) {
    float unit[2], weights[2][4];
    int corner[2];
    for (int i = 0; i < 2; i++)
        unit[i] = ((float)wf_min(wf_max(at[i], 0), (int64_t)crop->size[i] - 1) + crop->shift[i]) /
                  crop->size[i];
    for (int i = 0; i < 2; i++) {
        float offset = (unit[0] * crop->across[i] + unit[1] * crop->down[i]) /
                       (1 + unit[0] * crop->depth[0] + unit[1] * crop->depth[1]);
        float whole = floorf(offset), place = crop->origin[i] + whole;
        corner[i] = fabsf(place) < 0x1p30f ? (int)place : 0;
        for (int k = 0; k < 4; k++)
            weights[i][k] = cubic(offset - whole + 1 - (float)k);
    }
    wf_color sum = {0};
    for (int y = 0; y < 4; y++)
        for (int x = 0; x < 4; x++)
            sum += weights[0][x] * weights[1][y] *
                   wf_color_of(
                       wf_page_at(job->page, job->pixels, corner[0] + x - 1, corner[1] + y - 1));
    wf_levels levels = wf_levels_of((wf_color)((wf_levels)sum & (sum > 0)));
    return (levels | (levels > 255)) & 255;
}

static wf_levels straight_at(void *argument, int x, int y) {
    strip *self = argument;
    struct remembered *slot = &self->recent[(unsigned)y % 2][(unsigned)x % REMEMBERED_COLUMNS];
    if (!slot->is_set || slot->x != x || slot->y != y)
        *slot = (struct remembered){true, x, y, straighten(self->job, self->crop, (int[]){x, y})};
    return slot->levels;
}

static void cut_strip(void *argument, int64_t index, int thread) {
    (void)thread;
    const cutting *job = argument;
    const wf_input_size size = job->network->size;
    const int64_t strips = wf_ceil_div(size.width, STRIP), left = index % strips * STRIP;
    const int64_t plane = (int64_t)size.width * size.height;
    const wf_crop *crop = &job->crops[index / strips];
    const float step_x = crop->size[0] / crop->columns, step_y = crop->size[1] / (float)size.height;
    float *input = (float *)wf_memory_of(job->network->input) + index / strips * 3 * plane;
    strip self = {job, crop};
    for (int64_t y = 0; y < size.height; y++) {
        for (int64_t x = left; x < wf_min(left + STRIP, size.width); x++) {
            float column = (float)x + crop->first_column;
            wf_color color = {127.5f, 127.5f, 127.5f};
            if (column < crop->columns)
                color = wf_bilinear(straight_at, &self, (column + 0.5f) * step_x,
                                    ((float)y + 0.5f) * step_y);
            wf_put_pixel(input + y * size.width + x, plane, color);
        }
    }
}

weft_status wf_crops_cut(const wf_page *page, weft_buffer *crops, int first, int count,
                         const wf_network *network) {
    weft_device *device = crops->device;
    wf_input_size size = network->size;
    if (device->target.is_host)
        return wf_stage_share(device, cut_strip,
                              &(cutting){page, wf_memory_of(page->pixels),
                                         (const wf_crop *)wf_memory_of(crops) + first, network},
                              count * wf_ceil_div(size.width, STRIP));
    wf_kernel kernel = {.target = &device->target};
    wf_page_declare(page, &kernel);
    wf_stage_bind(&kernel, "crops", 1, "Crop", WF_READ);
    wf_stage_bind(&kernel, "input", 2, "f32", WF_READ_WRITE);
    wf_size_u32(&kernel, "first", first);
    wf_size_u32(&kernel, "width", size.width);
    wf_size_u32(&kernel, "height", size.height);
    wf_declare_once(&kernel, crop_functions_wgsl);
    wf_stage_declare_bilinear(&kernel, "straight_at");
    return wf_stage_run(device, &kernel, "crop_lines", (int64_t)count * size.height * size.width,
                        crop_body_wgsl, (weft_buffer *[]){page->pixels, crops, network->input});
}
