/* Going through some pages of a PDF. Only a few are in memory at a time, however many there are. */
#ifndef WF_IO_PDF_PAGES_H
#define WF_IO_PDF_PAGES_H

#include "io/pdf/render.h"
#include "io/pdf/survey.h"

enum {
    WF_MOST_PAGES_DRAWN = 12 /* at once; a core draws about eight scans a second */
};

typedef struct wf_pdf_pages {
    /* The caller sets these, and zeroes the rest. */
    wf_pdf pdf;
    const int *numbers; /* of the pages, rising */
    int count;
    int dpi;    /* or 0 */
    bool force; /* all are to be drawn, and not only those with no real text */

    /* That of the current page, that of those which are drawn ahead, and one that is surveyed. */
    struct wf_pdf_batch {
        const struct wf_pdf_pages *owner;
        wf_arena arena;
        int first, count; /* among `numbers`; the count is 0 until it has been surveyed */
        wf_pdf_page pages[WF_SURVEY_PAGES];
        pthread_t thread;
        bool is_running;
    } batches[3];
    wf_render renders[WF_MOST_PAGES_DRAWN];
    int most_drawn; /* on this host */
} wf_pdf_pages;

/* What one of them holds. That lasts until a call for another page. */
weft_status wf_pdf_pages_get(wf_pdf_pages *pages, int index, const wf_pdf_page **result);

/* The resolution that a page is drawn at, and its size in pixels. */
wf_render_request wf_pdf_pages_size(const wf_pdf_pages *pages, const wf_pdf_page *page);

/* Starts on the pages from `first` on that are to be drawn, as many as the host has cores and
 * memory for. One that fails does so again in its turn. */
void wf_pdf_pages_start(wf_pdf_pages *pages, int first);

/* Draws a page, and with `ahead` starts on those after it that are to be drawn. The pixels, and the
 * complaint, which may be NULL, last until the next call of this or of wf_pdf_pages_start. */
weft_status wf_pdf_pages_draw(wf_pdf_pages *pages, int index, bool ahead, weft_pixels *pixels,
                              const char **complaint);

/* The pixels of a page that was started on, if it is drawn by now. The index may be past the end.
 */
bool wf_pdf_pages_peek(wf_pdf_pages *pages, int index, weft_pixels *pixels);

void wf_pdf_pages_free(wf_pdf_pages *pages);

#endif
