/* The text that the pages of a PDF hold themselves. */
#ifndef WF_IO_PDF_TEXT_H
#define WF_IO_PDF_TEXT_H

#include "ocr/layout/line.h"

typedef struct wf_pdf_text {
    wf_ocr_lines lines; /* in points, with their characters from left to right */
    double area;        /* of its words, in square points */
    int characters;
    int meaningless; /* of those: a font that does not say what its glyphs mean gives such */
} wf_pdf_text;

/* Reads what `pdftotext -tsv` has printed of `count` pages, and changes it. */
weft_status wf_pdf_text_read(char *printed, wf_arena *arena, wf_pdf_text *pages, int count);

#endif
