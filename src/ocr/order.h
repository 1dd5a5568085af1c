/* Reading order. */
#ifndef WF_OCR_ORDER_H
#define WF_OCR_ORDER_H

#include "ocr/lines.h"

/* Sorts lines that have been read into rows from the top, and each row from the left, as someone
 * sees them who turns the page so that most of its text is upright. */
weft_status wf_lines_sort(wf_ocr_line *lines, int count, wf_arena *arena);

#endif
