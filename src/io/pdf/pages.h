/* Going through some pages of a PDF. Only a few are in memory at a time, however many there are. */
#ifndef WF_IO_PDF_PAGES_H
#define WF_IO_PDF_PAGES_H

#include "io/pdf/render.h"
#include "io/pdf/survey.h"

enum {
    WF_PAGES_DRAWN = 6 /* at once; a core draws about eight scans a second */
};

typedef struct wf_pdf_pages {
    /* The caller sets these, and zeroes the rest. */
    wf_pdf pdf;
    const int *numbers; /* of the pages, rising */
    int count;
    int dpi;    /* or 0 */
    bool force; /* all are to be drawn, and not only those with no real text */

    struct wf_pdf_batch {
        wf_arena arena;
        int first, count; /* among `numbers` */
        wf_pdf_page pages[WF_SURVEY_PAGES];
    } batches[2];
    wf_render renders[WF_PAGES_DRAWN];
} wf_pdf_pages;

/* What one of them holds. That lasts until a call for another page. */
weft_status wf_pdf_pages_get(wf_pdf_pages *pages, int index, const wf_pdf_page **result);

/* The resolution that a page is drawn at, and its size in pixels. */
wf_render_request wf_pdf_pages_size(const wf_pdf_pages *pages, const wf_pdf_page *page);

/* Starts on those of `count` pages that are to be drawn. One that fails does so again in its turn.
 */
void wf_pdf_pages_start(wf_pdf_pages *pages, int first, int count);

/* Draws a page, and with `ahead` starts on those after it that are to be drawn. The pixels, and the
 * complaint, which may be NULL, last until the next call. */
weft_status wf_pdf_pages_draw(wf_pdf_pages *pages, int index, bool ahead, weft_pixels *pixels,
                              const char **complaint);

void wf_pdf_pages_free(wf_pdf_pages *pages);

#endif
