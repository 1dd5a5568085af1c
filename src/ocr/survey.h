/* What the host looks for in an image's own pixels, before it becomes a page. */
#ifndef WF_OCR_SURVEY_H
#define WF_OCR_SURVEY_H

#include "weft/ocr.h"

/* The grey level to show through transparency: white, black or the middle, whichever hides the
 * least of what lies on it. */
int wf_choose_background(const weft_pixels *image);

/* Whether it may have print that is too small to read once `step` of its pixels become one. */
bool wf_has_fine_print(const weft_pixels *image, double step);

#endif
