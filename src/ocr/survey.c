#include "ocr/survey.h"

#include <math.h>
#include <stdlib.h>

#include "ocr/pixels.h"

enum {
    WHITE = 255,
    GREY = 128,
    OPAQUE = 255,
    CLEAR_CONTRAST = 100,

    /* Fine print is this many strokes within a stretch, each under two of the page's pixels wide.
     * Letters of 16 pixels or more are not so dense. */
    STROKES = 8,
    STRETCH = 24,
    STROKE_CONTRAST = 40
};

static int luma_of(const uint8_t *pixel, const wf_pixel_layout *format) {
    const int red_share = 299, green_share = 587, blue_share = 114, whole = 1000;
    return (red_share * pixel[format->red] + green_share * pixel[format->green] +
            blue_share * pixel[format->blue]) /
           whole;
}

/* ---- Transparency ---- */

/* By luma, how much there is of what the background touches. The inside of an opaque panel, and
 * whatever is written there, does not count. */
static void count_edges(const weft_pixels *image, int64_t *edges) {
    const wf_pixel_layout format = wf_layout_of(image);
    for (int y = 0; y < image->height; y++) {
        const uint8_t *pixel = wf_row_of(image, y);
        for (int x = 0; x < image->width; x++, pixel += format.size) {
            const uint8_t *alpha = pixel + format.alpha;
            int left = x > 0 ? alpha[-format.size] : OPAQUE;
            int right = x + 1 < image->width ? alpha[format.size] : OPAQUE;
            if ((left & *alpha & right) != OPAQUE)
                edges[luma_of(pixel, &format)] += *alpha;
        }
    }
}

int wf_choose_background(const weft_pixels *image) {
    static const int choices[] = {WHITE, 0, GREY};
    int64_t edges[WHITE + 1] = {0}, least = INT64_MAX;
    if (wf_layout_of(image).alpha != WF_NO_ALPHA)
        count_edges(image, edges);
    int best = WHITE;
    for (size_t i = 0; i < WF_COUNT(choices); i++) {
        int64_t hidden = 0;
        for (int luma = 0; luma <= WHITE; luma++)
            hidden += edges[luma] * wf_max(CLEAR_CONTRAST - abs(luma - choices[i]), 0);
        if (hidden < least) {
            least = hidden;
            best = choices[i];
        }
    }
    return best;
}

/* ---- Fine print ---- */

/* A row or a column of pixels. */
typedef struct track {
    const uint8_t *first;
    size_t stride;
    int length;
} track;

/* Ink on transparency differs from it by its alpha alone. */
static int level_at(const wf_pixel_layout *format, track along, int place) {
    const uint8_t *pixel = along.first + (size_t)place * along.stride;
    if (format->alpha == WF_NO_ALPHA)
        return format->size == 1 ? *pixel : luma_of(pixel, format);
    return GREY + (luma_of(pixel, format) - GREY) * pixel[format->alpha] / OPAQUE;
}

/* Counts the swings between light and dark. A stroke makes two. */
static bool crosses_fine_print(const wf_pixel_layout *format, track along, double step) {
    int swings[2 * STROKES];
    int count = 0, direction = 1, extreme = level_at(format, along, 0);
    for (int place = 1; place < along.length; place++) {
        int level = level_at(format, along, place), change = (level - extreme) * direction;
        if (change > 0)
            extreme = level;
        if (change > -STROKE_CONTRAST)
            continue;
        extreme = level;
        direction = -direction;
        int *oldest = &swings[count++ % (int)WF_COUNT(swings)];
        if (count > (int)WF_COUNT(swings) && place - *oldest < STRETCH * step)
            return true;
        *oldest = place;
    }
    return false;
}

/* The tracks are two of the page's pixels apart, which the least print that it can hold spans. */
bool wf_has_fine_print(const weft_pixels *image, double step) {
    const wf_pixel_layout format = wf_layout_of(image);
    size_t row = image->stride ? image->stride : wf_row_size(image);
    int gap = (int)ceil(2 * step);
    for (int y = 0; y < image->height; y += gap)
        if (crosses_fine_print(&format, (track){wf_row_of(image, y), format.size, image->width},
                               step))
            return true;
    for (int x = 0; x < image->width; x += gap) {
        const uint8_t *top = wf_row_of(image, 0) + (size_t)x * (size_t)format.size;
        if (crosses_fine_print(&format, (track){top, row, image->height}, step))
            return true;
    }
    return false;
}
