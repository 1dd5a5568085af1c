/* Reading order. */
#ifndef WF_OCR_LAYOUT_ORDER_H
#define WF_OCR_LAYOUT_ORDER_H

#include "ocr/layout/line.h"

/* Sorts lines that have been read: columns of running text one after the other, and all else in
 * rows along the page's skew. Right-to-left text is put in logical order. */
weft_status wf_lines_sort(wf_ocr_line *lines, int count, wf_arena *arena);

#endif
