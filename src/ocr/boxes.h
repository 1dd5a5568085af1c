/* From the detector's map to boxes: the steps after "differentiable binarization" (DB). */
#ifndef WF_OCR_BOXES_H
#define WF_OCR_BOXES_H

#include "base/arena.h"
#include "ocr/layout/geometry.h"
#include "weft/ocr.h"

/* A map has one byte a pixel. */
enum {
    WF_MAP_TEXT = 0x80,       /* set where the pixel counts as text */
    WF_MAP_PROBABILITY = 0x7f /* the other bits; all set is 1 */
};

typedef struct wf_text_map {
    uint8_t *pixels;
    int width, height;
} wf_text_map;

typedef WF_LIST(wf_quad) wf_quads;

/* Appends a box for each region of text that is large and likely enough. The boxes are scaled to a
 * page of `width` by `height`, and their corners are whole pixels of it. */
weft_status wf_find_boxes(const wf_text_map *map, const weft_ocr_read_options *options, int width,
                          int height, wf_arena *arena, wf_quads *boxes);

#endif
