/* A recognizer reads a line from the left, so right-to-left scripts come out backwards. */
#ifndef WF_OCR_LAYOUT_BIDI_H
#define WF_OCR_LAYOUT_BIDI_H

#include "ocr/layout/line.h"

typedef struct wf_letter_counts {
    int rightward, leftward; /* by the way in which their scripts run */
} wf_letter_counts;

/* Adds the letters of a UTF-8 text to the counts. */
void wf_count_letters(const char *text, wf_letter_counts *counts);

/* The text in the order in which it is typed and read, given that in which it stands; NULL with no
 * memory. A line with both kinds of script runs as most of its letters do, or as `page` does.
 * The characters' `glyphs`, unless that is NULL, are put in the same order. */
const char *wf_logical_order(const char *visual, wf_glyph *glyphs, wf_letter_counts page,
                             wf_arena *arena);

#endif
