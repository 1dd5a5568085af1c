/* Which way a page's text runs. */
#ifndef WF_OCR_LAYOUT_SKEW_H
#define WF_OCR_LAYOUT_SKEW_H

#include "ocr/layout/line.h"

/* A line on the page as someone sees it who holds that upright. */
typedef struct wf_placed_line {
    wf_ocr_line line;
    wf_point centre;
    double width, height;
} wf_placed_line;

/* The quarters by which most of the text is turned. */
int wf_usual_turns(const wf_ocr_line *lines, int count);

/* Turns the page by quarters so that most of its text is upright, and then by its skew. */
weft_status wf_lines_place(const wf_ocr_line *lines, int count, wf_arena *arena,
                           wf_placed_line *placed);

#endif
