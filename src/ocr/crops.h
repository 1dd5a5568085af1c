/* Cutting lines out of the page, on the device, as the input of a network. */
#ifndef WF_OCR_CROPS_H
#define WF_OCR_CROPS_H

#include "ocr/layout/geometry.h"
#include "ocr/networks.h"
#include "ocr/page.h"

/* A box, straightened and then stretched to the network's height. The kernel reads it as it is. */
typedef struct wf_crop {
    float origin[2], across[2], down[2], depth[2]; /* as in wf_perspective */
    float size[2];                                 /* of the straight box, in whole pixels */
    float shift[2]; /* 1 on an axis that runs backwards, whose first pixel lies inside the corner */
    float columns;  /* its width when stretched; the input is grey beyond that */
    float first_column; /* the one that the input starts with */
} wf_crop;

/* For a box whose text is turned clockwise by `turns` quarters, and an input of `height`. */
wf_crop wf_crop_of(const wf_quad *box, int turns, int height);

/* Queues the filling of a network's input from `count` crops of a buffer, from `first` on. */
weft_status wf_crops_cut(const wf_page *page, weft_buffer *crops, int first, int count,
                         const wf_network *network);

#endif
