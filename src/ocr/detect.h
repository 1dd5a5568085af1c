/* Running the detector over a page. */
#ifndef WF_OCR_DETECT_H
#define WF_OCR_DETECT_H

#include "ocr/boxes.h"
#include "ocr/networks.h"
#include "ocr/page.h"
#include "ocr/spans.h"

/* A page's map on its way from the device. A page that is too large for one run is seen through
 * windows that overlap along its long side. */
typedef struct wf_detection {
    wf_text_map map;
    wf_spans windows;
    uint8_t *pixels; /* of all the windows, one after another */
} wf_detection;

/* Queues the detector. The map arrives in `arena`, which must last until the device is waited for,
 * unless this fails. `scratch` is a buffer to keep from page to page. */
weft_status wf_detection_start(wf_networks *networks, const wf_page *page,
                               const weft_ocr_read_options *options, weft_buffer **scratch,
                               wf_arena *arena, wf_detection *self);

/* Completes the map. If it has arrived, what was queued since is not waited for. */
weft_status wf_detection_finish(weft_device *device, wf_detection *self);

#endif
