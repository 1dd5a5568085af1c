/* Running the classifier and the recognizer over the lines of a page, in batches. */
#ifndef WF_OCR_LINES_H
#define WF_OCR_LINES_H

#include "ocr/crops.h"

/* What both work with. */
typedef struct wf_line_context {
    wf_networks *networks;
    const wf_page *page;
    weft_buffer **scratch; /* to keep from page to page */
    wf_arena *arena;       /* of the texts */
    /* Optional: work for the host, which is called while the device runs the batches. */
    void (*meanwhile)(void *user);
    void *user;
} wf_line_context;

static inline void wf_line_flip(wf_ocr_line *line) {
    line->turns = (line->turns + 2) % WF_CORNERS;
}

/* Flips the lines that the classifier is sure are upside down. */
weft_status wf_lines_classify(const wf_line_context *context, wf_ocr_line *lines, int count);

/* Sets each line's reading. */
weft_status wf_lines_recognize(const wf_line_context *context, wf_ocr_line *lines, int count);

#endif
