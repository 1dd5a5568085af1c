/* What the pages of a PDF hold, and so how each is to be read. No image is decoded. */
#ifndef WF_IO_PDF_SURVEY_H
#define WF_IO_PDF_SURVEY_H

#include "io/pdf/file.h"
#include "io/pdf/text.h"

enum {
    WF_SURVEY_PAGES = 16 /* at most, at once */
};

typedef struct wf_pdf_page {
    int number; /* from 1 */
    weft_status status;
    const char *problem; /* the message of a failure, or else Poppler's complaint, or NULL */
    wf_ocr_lines lines;  /* as in wf_pdf_text */
    bool has_real_text;
    /* Its images are looked at only if its text is not plainly real, or on request. */
    bool has_images, has_jpegs, is_grey_scan;
    double scan_dpi;         /* the finest of the images that make it a scan, or 0 */
    double largest_image[2]; /* its width and height in pixels */
} wf_pdf_page;

/* Fills in pages whose numbers are set, and follow each other. A page's failure is its own, and
 * this fails only for what is no page's fault. */
weft_status wf_pdf_survey(const wf_pdf *pdf, bool all_images, wf_arena *arena, wf_pdf_page *pages,
                          int count);

#endif
