/* The page: an image on the device, opaque and at the size that the networks work from. */
#ifndef WF_OCR_PAGE_H
#define WF_OCR_PAGE_H

#include "ocr/stage.h"
#include "weft/ocr.h"

/* A zeroed one is empty. Its buffers are kept from image to image. */
typedef struct wf_page {
    int width, height;
    int margin;          /* black rows above and below a thin image; `height` counts them */
    weft_buffer *pixels; /* a word each, with blue in the low byte; the margins are not stored */
    weft_buffer *upload; /* a band of the image's own bytes */
} wf_page;

/* Sets the width, the height and the margin for an image's size. */
void wf_page_lay_out(wf_page *page, int width, int height, const weft_ocr_read_options *options);

/* Lays the page out, and queues the upload. */
weft_status wf_page_load(wf_page *page, weft_device *device, const weft_pixels *image,
                         const weft_ocr_read_options *options);
void wf_page_free(wf_page *page);

/* A side times `scale`, as the nearest multiple of WF_GRID. */
int wf_scale_side(int side, double scale);

/* Binds the page as a kernel's buffer 0, and declares `page_at(vec2i) -> vec3f`: blue, green and
 * red from 0 to 255. Positions outside it give the nearest pixel. */
void wf_page_declare(const wf_page *page, wf_kernel *kernel);

/* The same on the CPU backend, where `pixels` is the memory of the page's buffer. */
static inline wf_levels wf_page_at(const wf_page *page, const uint32_t *pixels, int x, int y) {
    int64_t row = wf_min(wf_max(y, 0), page->height - 1) - page->margin;
    if (row < 0 || row >= page->height - 2 * page->margin)
        return (wf_levels){0};
    uint32_t word = pixels[row * page->width + wf_min(wf_max(x, 0), page->width - 1)];
    return (wf_levels){(int32_t)(word & 255), (int32_t)(word >> 8 & 255), (int32_t)(word >> 16)};
}

#endif
