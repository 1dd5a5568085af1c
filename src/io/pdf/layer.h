/* The invisible text of a searchable page. */
#ifndef WF_IO_PDF_LAYER_H
#define WF_IO_PDF_LAYER_H

#include "base/text.h"
#include "base/utf8.h"
#include "io/pdf/objects.h"
#include "ocr/layout/line.h"

enum {
    WF_FONT_CODES = 256,
    WF_MATRIX_SIZE = 6
};

/* There is a Type 3 font for each 256 characters of Unicode, whose glyphs are all empty. So any
 * script can be written, and no font file is needed. A zeroed one has none yet. */
typedef struct wf_layer_fonts {
    const char *glyph, *encoding, *widths; /* the objects that they share */
    const char *fonts[WF_CODE_POINTS / WF_FONT_CODES];
} wf_layer_fonts;

/* What a page says already, which is not written twice. */
typedef struct wf_own_text {
    wf_ocr_lines lines; /* as in wf_pdf_text */
    double dot;         /* the points in a pixel */
} wf_own_text;

/* Appends a matrix and its operator, such as "cm", to a page's content. */
void wf_pdf_transform(wf_text *content, const double matrix[WF_MATRIX_SIZE], const char *operation);

/* Appends the words to a page's content, in pixels from the top left. The fonts that they need are
 * put among the objects, and named in the dictionary `names`. */
weft_status wf_layer_write(const weft_ocr_result *result, const wf_own_text *own,
                           wf_pdf_objects *objects, wf_layer_fonts *fonts, json_t *names,
                           wf_text *content);

#endif
