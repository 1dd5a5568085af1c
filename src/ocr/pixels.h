/* The layout and the limits of weft_pixels. All is inline, because libweft_io needs it too. */
#ifndef WF_OCR_PIXELS_H
#define WF_OCR_PIXELS_H

#include <inttypes.h>

#include "base/error.h"
#include "base/size.h"
#include "weft/ocr.h"

enum {
    WF_NO_ALPHA = 0 /* no format starts with it */
};

/* The bytes of a pixel, and which of them each channel is. */
typedef struct wf_pixel_layout {
    int size, red, green, blue, alpha;
} wf_pixel_layout;

static inline wf_pixel_layout wf_layout_of(const weft_pixels *image) {
    static const wf_pixel_layout layouts[] = {
        [WEFT_PIXELS_RGB] = {3, 0, 1, 2, WF_NO_ALPHA},
        [WEFT_PIXELS_RGBA] = {4, 0, 1, 2, 3},
        [WEFT_PIXELS_BGR] = {3, 2, 1, 0, WF_NO_ALPHA},
        [WEFT_PIXELS_BGRA] = {4, 2, 1, 0, 3},
        [WEFT_PIXELS_BGRX] = {4, 2, 1, 0, WF_NO_ALPHA},
        [WEFT_PIXELS_GREY] = {1, 0, 0, 0, WF_NO_ALPHA},
    };
    size_t format = (size_t)image->format;
    return format < WF_COUNT(layouts) ? layouts[format] : (wf_pixel_layout){0};
}

static inline size_t wf_row_size(const weft_pixels *image) {
    return (size_t)image->width * (size_t)wf_layout_of(image).size;
}

static inline const uint8_t *wf_row_of(const weft_pixels *image, int y) {
    return (const uint8_t *)image->data +
           (size_t)y * (image->stride ? image->stride : wf_row_size(image));
}

static inline weft_status wf_check_image_size(int64_t width, int64_t height) {
    if (width < 1 || height < 1)
        return wf_fail(WEFT_ERROR_ARGUMENT, "an image cannot have %" PRId64 " x %" PRId64 " pixels",
                       width, height);
    if (wf_max(width, height) > WEFT_MAX_IMAGE_SIDE || width * height > WEFT_MAX_IMAGE_PIXELS)
        return wf_fail(WEFT_ERROR_LIMIT,
                       "the image has %" PRId64 " x %" PRId64
                       " pixels; the limit is %d a side and %d in all",
                       width, height, WEFT_MAX_IMAGE_SIDE, WEFT_MAX_IMAGE_PIXELS);
    return WEFT_OK;
}

static inline weft_status wf_check_pixels(const weft_pixels *image) {
    if (!image || !image->data)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the image or its data is NULL");
    WF_TRY(wf_check_image_size(image->width, image->height));
    if (wf_layout_of(image).size == 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%d is not a pixel format", (int)image->format);
    if (image->stride != 0 && image->stride < wf_row_size(image))
        return wf_fail(WEFT_ERROR_ARGUMENT, "the stride, %zu, is less than a row's %zu bytes",
                       image->stride, wf_row_size(image));
    return WEFT_OK;
}

#endif
