/* A PDF file, and the sizes of its pages. */
#ifndef WF_IO_PDF_FILE_H
#define WF_IO_PDF_FILE_H

#include "base/arena.h"

#define WF_POINTS_AN_INCH 72.0

typedef struct wf_rectangle {
    double left, top, right, bottom;
} wf_rectangle;

typedef struct wf_pdf_sheet {
    double width, height; /* in points, as a viewer shows the page: cropped and turned */
    wf_rectangle crop; /* as the file has it. There y runs upwards, so `top` is the lower edge. */
    int turns;         /* clockwise, in quarters */
} wf_pdf_sheet;

typedef struct wf_pdf {
    const char *path; /* from the root */
    int count;
    wf_pdf_sheet *sheets;
} wf_pdf;

weft_status wf_pdf_open(const char *path, wf_arena *arena, wf_pdf *pdf);

#endif
