/* The images that are on the device: the one that is being read, and the next. */
#ifndef WF_OCR_SHEETS_H
#define WF_OCR_SHEETS_H

#include "ocr/detect.h"

enum {
    WF_USUAL_MIN_SIDE = 736
};

/* An image's page, and the detector's work on it. */
typedef struct wf_sheet {
    wf_page page;
    wf_detection detection; /* unless it is a single line */
    wf_arena arena;         /* of that */
    uint64_t ticket;        /* 0 unless it was prefetched, and is yet to be read */
    /* What it was started with. */
    int width, height;
    weft_ocr_read_options options;
} wf_sheet;

/* The caller sets the first two, and zeroes the rest. */
typedef struct wf_sheets {
    wf_networks *networks;
    weft_buffer **scratch;
    wf_sheet both[2];
} wf_sheets;

/* Queues an image's upload and detection, in the place of the older ticket's if two are out. The
 * ticket is 0 if that does not pay. The options have their defaults, but min_side may be 0. */
weft_status wf_sheets_prefetch(wf_sheets *self, const weft_pixels *image,
                               const weft_ocr_read_options *options, uint64_t *ticket);

/* The sheet of a ticket, or else one that is queued now, with its map. It lasts until the next call
 * of either function. */
weft_status wf_sheets_get(wf_sheets *self, const weft_pixels *image,
                          const weft_ocr_read_options *options, uint64_t ticket,
                          const wf_sheet **result);

void wf_sheets_free(wf_sheets *self);

#endif
