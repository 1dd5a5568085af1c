#include "io/pdf/pages.h"

#include <math.h>

#include "base/size.h"
#include "device/threads.h"

#define MOST_PIXELS_AHEAD 2e8 /* of all pages that wait for their turn */
#define LARGEST_PAGE_AHEAD 4e7

enum {
    FEWEST_PAGES_DRAWN = 6,
    USUAL_DPI = 200,
    MOST_SCAN_DPI = 600,
    LEAST_LONG_SIDE = 1000 /* in pixels, for a coarse scan that may have finer things on it */
};

/* ---- Surveying ---- */

static weft_status survey_batch(struct wf_pdf_batch *batch) {
    const wf_pdf_pages *pages = batch->owner;
    const int count = (int)wf_min(WF_SURVEY_PAGES, pages->count - batch->first);
    for (int i = 0; i < count; i++)
        batch->pages[i].number = pages->numbers[batch->first + i];
    for (int start = 0, end = 1; start < count; start = end++) {
        while (end < count && batch->pages[end].number == batch->pages[end - 1].number + 1)
            end++;
        WF_TRY(wf_pdf_survey(&pages->pdf, pages->force, &batch->arena, batch->pages + start,
                             end - start));
    }
    batch->count = count;
    return WEFT_OK;
}

static struct wf_pdf_batch *batch_of(wf_pdf_pages *pages, int index) {
    return &pages->batches[index / WF_SURVEY_PAGES % (int)WF_COUNT(pages->batches)];
}

static void join(struct wf_pdf_batch *batch) {
    if (batch->is_running)
        pthread_join(batch->thread, NULL);
    batch->is_running = false;
}

static void reset(const wf_pdf_pages *pages, struct wf_pdf_batch *batch, int first) {
    join(batch);
    wf_arena_free(&batch->arena);
    *batch = (struct wf_pdf_batch){pages, .first = first};
}

/* One that fails does so again in its turn, with its message in the caller's thread. */
static void *survey_in_thread(void *batch) {
    (void)survey_batch(batch);
    return NULL;
}

static void survey_batch_after(wf_pdf_pages *pages, int index) {
    const int first = index - index % WF_SURVEY_PAGES + WF_SURVEY_PAGES;
    struct wf_pdf_batch *batch = batch_of(pages, first);
    if (first >= pages->count || batch->first == first)
        return;
    reset(pages, batch, first);
    batch->is_running = pthread_create(&batch->thread, NULL, survey_in_thread, batch) == 0;
}

weft_status wf_pdf_pages_get(wf_pdf_pages *pages, int index, const wf_pdf_page **result) {
    struct wf_pdf_batch *batch = batch_of(pages, index);
    const int first = index - index % WF_SURVEY_PAGES;
    join(batch);
    if (batch->count == 0 || batch->first != first) {
        reset(pages, batch, first);
        WF_TRY(survey_batch(batch));
    }
    const wf_pdf_page *page = *result = &batch->pages[index - first];
    if (page->status != WEFT_OK)
        return wf_fail(page->status, "%s", page->problem);
    const wf_pdf_sheet *sheet = &pages->pdf.sheets[page->number - 1];
    if (!(sheet->width > 0 && sheet->height > 0))
        return wf_fail(WEFT_ERROR_FORMAT, "the PDF is damaged: the page has no size");
    return WEFT_OK;
}

/* ---- Drawing ---- */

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
                               page->largest_image[0] * page->largest_image[1],
                               page->has_jpegs};
}

static weft_status check_size(const char *what, double width, double height) {
    if (fmax(width, height) <= WEFT_MAX_IMAGE_SIDE && width * height <= WEFT_MAX_IMAGE_PIXELS)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_LIMIT,
                   "%s %.0f x %.0f pixels, and the limits are %d in all and %d a side", what, width,
                   height, WEFT_MAX_IMAGE_PIXELS, WEFT_MAX_IMAGE_SIDE);
}

/* The index after the last page that may be drawn beside the one at `current`. */
static int end_of_drawing(wf_pdf_pages *pages, int current) {
    if (pages->most_drawn == 0)
        pages->most_drawn =
            (int)wf_min(wf_max(wf_usable_cores(), FEWEST_PAGES_DRAWN), WF_MOST_PAGES_DRAWN);
    return (int)wf_min(current + pages->most_drawn, pages->count);
}

static wf_render *render_of(wf_pdf_pages *pages, int index) {
    for (size_t i = 0; i < WF_COUNT(pages->renders); i++)
        if (pages->renders[i].request.number == pages->numbers[index])
            return &pages->renders[i];
    return NULL;
}

/* The first that has none of the pages from `current` on, so that few hold memory. */
static wf_render *spare_render(wf_pdf_pages *pages, int current) {
    const int first = pages->numbers[current];
    const int last = pages->numbers[end_of_drawing(pages, current) - 1];
    wf_render *render = pages->renders;
    while (render->request.number >= first && render->request.number <= last)
        render++;
    return render;
}

static weft_status start(wf_pdf_pages *pages, int current, int index, const wf_pdf_page *page) {
    if (render_of(pages, index))
        return WEFT_OK;
    const wf_render_request request = wf_pdf_pages_size(pages, page);
    WF_TRY(check_size("it has an image of", page->largest_image[0], page->largest_image[1]));
    WF_TRY(check_size("unless a lower dpi is asked for, it has", request.width, request.height));
    return wf_render_start(spare_render(pages, current), &request);
}

/* The pixels of a page that may be drawn before its turn, or else 0. */
static double pixels_ahead(const wf_pdf_pages *pages, const wf_pdf_page *page) {
    const wf_render_request request = wf_pdf_pages_size(pages, page);
    const double pixels = (double)request.width * request.height;
    return (page->has_real_text && !pages->force) || pixels > LARGEST_PAGE_AHEAD ? 0 : pixels;
}

void wf_pdf_pages_start(wf_pdf_pages *pages, int first) {
    const int end = end_of_drawing(pages, first);
    double waiting = 0;
    bool has_text = false;
    for (int index = first; index < end; index++) {
        const wf_pdf_page *page;
        if (wf_pdf_pages_get(pages, index, &page) != WEFT_OK)
            continue;
        has_text |= page->has_real_text && !pages->force;
        const double pixels = pixels_ahead(pages, page);
        waiting += index > first ? pixels : 0;
        if (pixels > 0 && waiting <= MOST_PIXELS_AHEAD)
            (void)start(pages, first, index, page);
    }
    /* Only a run of scans keeps a GPU busy. Lists of text are large too, and the allocator would
     * keep their memory for each thread that has made one. */
    if (!has_text)
        survey_batch_after(pages, end - 1);
}

weft_status wf_pdf_pages_draw(wf_pdf_pages *pages, int index, bool ahead, weft_pixels *pixels,
                              const char **complaint) {
    const wf_pdf_page *page;
    WF_TRY(wf_pdf_pages_get(pages, index, &page));
    WF_TRY(start(pages, index, index, page));
    wf_render *render = render_of(pages, index);
    if (ahead)
        wf_pdf_pages_start(pages, index);
    WF_TRY(wf_render_wait(render, pixels));
    *complaint = render->problem[0] ? render->problem : NULL;
    return WEFT_OK;
}

bool wf_pdf_pages_peek(wf_pdf_pages *pages, int index, weft_pixels *pixels) {
    wf_render *render = index < pages->count ? render_of(pages, index) : NULL;
    return render && render->is_done && wf_render_wait(render, pixels) == WEFT_OK;
}

void wf_pdf_pages_free(wf_pdf_pages *pages) {
    for (size_t i = 0; i < WF_COUNT(pages->renders); i++)
        wf_render_free(&pages->renders[i]);
    for (size_t i = 0; i < WF_COUNT(pages->batches); i++)
        reset(pages, &pages->batches[i], 0);
}
