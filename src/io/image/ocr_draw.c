/* A picture of what was found. */
#include <leptonica/allheaders.h>
#include <leptonica/bmf.h>
#include <stdio.h>

#include "io/os/file.h"
#include "ocr/pixels.h"
#include "weft/io.h"

#define INK 0xe6194bffu /* crimson, as Leptonica's RGBA */

enum {
    DEPTH = 32,
    CHANNELS = 4,
    SIDE_PER_STROKE = 600, /* outlines get a pixel thicker for each so many of the short side */
    LEAST_FONT = 4,        /* Leptonica has the even sizes between these */
    MOST_FONT = 20,
    LABEL_SIZE = 16
};

static PIX *copy_image(const weft_pixels *image) {
    wf_pixel_layout format = wf_layout_of(image);
    PIX *pix = pixCreate(image->width, image->height, DEPTH);
    if (!pix)
        return NULL;
    pixSetSpp(pix, CHANNELS);
    l_uint32 *word = pixGetData(pix);
    for (int y = 0; y < image->height; y++) {
        const uint8_t *pixel = wf_row_of(image, y);
        for (int x = 0; x < image->width; x++, pixel += format.size)
            composeRGBAPixel(pixel[format.red], pixel[format.green], pixel[format.blue],
                             format.alpha == WF_NO_ALPHA ? UINT8_MAX : pixel[format.alpha], word++);
    }
    return pix;
}

/* Marks the boxes and their numbers in a mask of one bit. */
static void draw_marks(PIX *mask, L_BMF *font, int stroke, const weft_ocr_result *result) {
    for (int i = 0; i < result->line_count; i++) {
        const weft_ocr_point *box = result->lines[i].box;
        const int corners = WF_COUNT(result->lines[i].box);
        for (int from = 0, to = corners - 1; from < corners; to = from++)
            pixRenderLine(mask, box[from].x, box[from].y, box[to].x, box[to].y, stroke,
                          L_SET_PIXELS);
        char label[LABEL_SIZE];
        int width, height = font->lineheight;
        snprintf(label, sizeof label, "%d", i + 1);
        bmfGetStringWidth(font, label, &width);
        pixSetTextline(mask, font, label, 1, (int)wf_max(box[0].x - width - 2 * stroke, 0),
                       box[0].y + height, NULL, NULL);
    }
}

static bool encode(const weft_pixels *image, const weft_ocr_result *result, uint8_t **png,
                   size_t *size) {
    int stroke = 1 + (int)wf_min(image->width, image->height) / SIDE_PER_STROKE;
    PIX *pix = copy_image(image), *mask = pixCreate(image->width, image->height, 1);
    L_BMF *font = bmfCreate(NULL, (int)wf_min(LEAST_FONT + 2 * (stroke - 1), MOST_FONT));
    bool encoded = pix && mask && font;
    if (encoded) {
        draw_marks(mask, font, stroke, result);
        encoded = pixSetMasked(pix, mask, INK) == 0 && pixWriteMemPng(png, size, pix, 0) == 0;
    }
    bmfDestroy(&font);
    pixDestroy(&mask);
    pixDestroy(&pix);
    return encoded;
}

weft_status weft_ocr_draw(const weft_pixels *image, const weft_ocr_result *result,
                          const char *path) {
    WF_TRY(wf_check_pixels(image));
    WF_REQUIRE(result);
    WF_REQUIRE(path);
    uint8_t *png = NULL;
    size_t size;
    weft_status status =
        encode(image, result, &png, &size) ? wf_file_replace(path, png, size) : wf_fail_memory();
    lept_free(png);
    return status;
}
