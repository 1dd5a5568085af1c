#include "io/pdf/pages.h"

#include <math.h>

#include "base/size.h"

#define MOST_PIXELS_AHEAD 4e7 /* a larger page is drawn only when its turn comes */

enum {
    USUAL_DPI = 200,
    MOST_SCAN_DPI = 600,
    LEAST_LONG_SIDE = 1000 /* in pixels, for a coarse scan that may have finer things on it */
};

static weft_status survey_batch(wf_pdf_pages *pages, struct wf_pdf_batch *batch, int first) {
    const int count = (int)wf_min(WF_SURVEY_PAGES, pages->count - first);
    wf_arena_free(&batch->arena);
    *batch = (struct wf_pdf_batch){.first = first};
    for (int i = 0; i < count; i++)
        batch->pages[i].number = pages->numbers[first + i];
    for (int start = 0, end = 1; start < count; start = end++) {
        while (end < count && batch->pages[end].number == batch->pages[end - 1].number + 1)
            end++;
        WF_TRY(wf_pdf_survey(&pages->pdf, pages->force, &batch->arena, batch->pages + start,
                             end - start));
    }
    batch->count = count;
    return WEFT_OK;
}

weft_status wf_pdf_pages_get(wf_pdf_pages *pages, int index, const wf_pdf_page **result) {
    struct wf_pdf_batch *batch = &pages->batches[index / WF_SURVEY_PAGES % 2];
    const int first = index - index % WF_SURVEY_PAGES;
    if (batch->count == 0 || batch->first != first)
        WF_TRY(survey_batch(pages, batch, first));
    const wf_pdf_page *page = *result = &batch->pages[index - first];
    if (page->status != WEFT_OK)
        return wf_fail(page->status, "%s", page->problem);
    const wf_pdf_sheet *sheet = &pages->pdf.sheets[page->number - 1];
    if (!(sheet->width > 0 && sheet->height > 0))
        return wf_fail(WEFT_ERROR_FORMAT, "the PDF is damaged: the page has no size");
    return WEFT_OK;
}

static int pixels_in(double points, int dpi) {
    return (int)fmin(ceil(points * dpi / WF_POINTS_AN_INCH), INT32_MAX / 2.0);
}

wf_render_request wf_pdf_pages_size(const wf_pdf_pages *pages, const wf_pdf_page *page) {
    const wf_pdf_sheet *sheet = &pages->pdf.sheets[page->number - 1];
    const double inches = fmax(sheet->width, sheet->height) / WF_POINTS_AN_INCH;
    int dpi = pages->dpi ? pages->dpi : USUAL_DPI;
    if (!pages->dpi && page->scan_dpi > 0 && (pages->force || !page->has_real_text))
        dpi = (int)fmin(fmax(page->scan_dpi, fmin(ceil(LEAST_LONG_SIDE / inches), USUAL_DPI)),
                        MOST_SCAN_DPI);
    return (wf_render_request){pages->pdf.path,
                               page->number,
                               dpi,
                               pixels_in(sheet->width, dpi),
                               pixels_in(sheet->height, dpi),
                               page->is_grey_scan && !page->has_real_text,
                               page->largest_image[0] * page->largest_image[1]};
}

static weft_status check_size(const char *what, double width, double height) {
    if (fmax(width, height) <= WEFT_MAX_IMAGE_SIDE && width * height <= WEFT_MAX_IMAGE_PIXELS)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_LIMIT,
                   "%s %.0f x %.0f pixels, and the limits are %d in all and %d a side", what, width,
                   height, WEFT_MAX_IMAGE_PIXELS, WEFT_MAX_IMAGE_SIDE);
}

static weft_status start(wf_pdf_pages *pages, int index, bool is_ahead) {
    const wf_pdf_page *page;
    WF_TRY(wf_pdf_pages_get(pages, index, &page));
    wf_render *render = &pages->renders[index % WF_PAGES_DRAWN];
    const wf_render_request request = wf_pdf_pages_size(pages, page);
    const bool can_wait = (page->has_real_text && !pages->force) ||
                          (double)request.width * request.height > MOST_PIXELS_AHEAD;
    if (render->request.number == page->number || (is_ahead && can_wait))
        return WEFT_OK;
    WF_TRY(check_size("it has an image of", page->largest_image[0], page->largest_image[1]));
    WF_TRY(check_size("unless a lower dpi is asked for, it has", request.width, request.height));
    return wf_render_start(render, &request);
}

void wf_pdf_pages_start(wf_pdf_pages *pages, int first, int count) {
    for (int index = first; index < wf_min(first + count, pages->count); index++)
        (void)start(pages, index, true);
}

weft_status wf_pdf_pages_draw(wf_pdf_pages *pages, int index, bool ahead, weft_pixels *pixels,
                              const char **complaint) {
    WF_TRY(start(pages, index, false));
    if (ahead)
        wf_pdf_pages_start(pages, index + 1, WF_PAGES_DRAWN - 1);
    wf_render *render = &pages->renders[index % WF_PAGES_DRAWN];
    WF_TRY(wf_render_wait(render, pixels));
    *complaint = render->problem[0] ? render->problem : NULL;
    return WEFT_OK;
}

void wf_pdf_pages_free(wf_pdf_pages *pages) {
    for (size_t i = 0; i < WF_COUNT(pages->renders); i++)
        wf_render_free(&pages->renders[i]);
    for (size_t i = 0; i < WF_COUNT(pages->batches); i++)
        wf_arena_free(&pages->batches[i].arena);
}
