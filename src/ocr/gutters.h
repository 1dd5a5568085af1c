/* Parting the lines that the detector has joined across a narrow gutter. */
#ifndef WF_OCR_GUTTERS_H
#define WF_OCR_GUTTERS_H

#include "ocr/lines.h"

/* Cuts each line where it crosses a gutter, and appends its further parts. `places` has the lines'
 * boxes in the image's own pixels. */
weft_status wf_cut_at_gutters(const weft_pixels *image, const wf_quad *places, wf_arena *arena,
                              wf_ocr_lines *lines);

#endif
