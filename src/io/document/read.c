/* Reading a page: from its own text where that is real, and else from its pixels. */
#include <string.h>

#include "io/document/blocks.h"
#include "io/document/document.h"
#include "ocr/layout/order.h"
#include "ocr/pixels.h"

static weft_status blame_page(const weft_document *self, int index, weft_status status) {
    if (status == WEFT_OK)
        return WEFT_OK;
    if (self->count > 1)
        wf_set_error("page %d of %d: %s", self->numbers.items[index], self->count,
                     weft_last_error());
    return wf_fail(status, "%s: %s", self->path, weft_last_error());
}

static weft_status check_index(const weft_document *self, int index) {
    if (index >= 0 && index < self->numbers.count)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_ARGUMENT, "%s has pages 0 to %d, not %d", self->path,
                   self->numbers.count - 1, index);
}

/* With `ahead`, the pages after it are started on. */
static weft_status decode(weft_document *self, int index, bool ahead, weft_pixels *pixels,
                          const char **complaint) {
    if (!self->image.file)
        return blame_page(self, index,
                          wf_pdf_pages_draw(&self->pdf, index, ahead, pixels, complaint));
    WF_TRY(wf_image_pages_get(&self->image, self->numbers.items[index]));
    *pixels = wf_pixels_of(&self->image.current);
    if (ahead && index + 1 < self->numbers.count)
        wf_image_pages_start(&self->image, self->numbers.items[index + 1]);
    return WEFT_OK;
}

void weft_document_prefetch(weft_document *self) {
    if (self && self->image.file)
        wf_image_pages_start(&self->image, self->numbers.items[0]);
    else if (self)
        wf_pdf_pages_start(&self->pdf, 0);
}

weft_status weft_document_pixels(weft_document *self, int index, weft_pixels *pixels) {
    WF_REQUIRE(pixels);
    *pixels = (weft_pixels){0};
    WF_REQUIRE(self);
    WF_TRY(check_index(self, index));
    const char *complaint;
    return decode(self, index, true, pixels, &complaint);
}

static weft_status take_own_text(const wf_ocr_lines *own, wf_arena *arena, weft_page *page) {
    wf_ocr_lines lines = {0};
    for (int i = 0; i < own->count; i++) {
        wf_ocr_line line = own->items[i];
        for (wf_point *corner = line.box.corners; corner < line.box.corners + WF_CORNERS; corner++)
            *corner = (wf_point){corner->x * page->dpi / WF_POINTS_AN_INCH,
                                 corner->y * page->dpi / WF_POINTS_AN_INCH};
        /* Sorting moves the glyphs, and the page may be read again. */
        line.reading.glyphs = wf_arena_copy(arena, line.reading.glyphs,
                                            (size_t)line.reading.glyph_count * sizeof(wf_glyph));
        if (!line.reading.glyphs || !WF_PUSH(arena, &lines, line))
            return wf_fail_memory();
    }
    WF_TRY(wf_lines_sort(lines.items, lines.count, arena));
    return wf_lines_publish(&lines, page->width, page->height, arena, &page->result);
}

static bool is_blank(const weft_pixels *pixels) {
    const size_t size = (size_t)pixels->width * (size_t)pixels->height * wf_layout_of(pixels).size;
    return memcmp(pixels->data, (const char *)pixels->data + 1, size - 1) == 0;
}

/* Only a page that is drawn already is prefetched. If that fails, it does so again in its turn. */
static uint64_t prefetch(weft_document *self, int index, weft_ocr *ocr) {
    weft_pixels pixels;
    uint64_t ticket = 0;
    if (!self->image.file && wf_pdf_pages_peek(&self->pdf, index, &pixels) && !is_blank(&pixels))
        (void)weft_ocr_prefetch(ocr, &pixels, &self->options.read, &ticket);
    return ticket;
}

static weft_status recognize(weft_document *self, int index, weft_page *page) {
    const weft_document_options *options = &self->options;
    const char *complaint = NULL;
    weft_pixels pixels;
    WF_TRY(decode(self, index, options->get_reader != NULL, &pixels, &complaint));
    if (complaint)
        page->warning = wf_format(&self->page_arena, "%s", complaint);
    page->width = pixels.width;
    page->height = pixels.height;
    if (!self->image.file && is_blank(&pixels))
        return WEFT_OK;
    page->source = options->get_reader ? WEFT_PAGE_RECOGNIZED : WEFT_PAGE_UNREAD;
    if (!options->get_reader)
        return WEFT_OK;
    weft_ocr *ocr = NULL;
    WF_TRY(options->get_reader(options->user, &ocr));
    const uint64_t ticket = self->prefetched.index == index ? self->prefetched.ticket : 0;
    self->prefetched = (struct wf_prefetched){index + 1, prefetch(self, index + 1, ocr)};
    return blame_page(
        self, index, weft_ocr_read_prefetched(ocr, &pixels, &options->read, ticket, &page->result));
}

static weft_status read_pdf_page(weft_document *self, int index, weft_page *page) {
    const wf_pdf_page *found;
    WF_TRY(blame_page(self, index, wf_pdf_pages_get(&self->pdf, index, &found)));
    const wf_render_request size = wf_pdf_pages_size(&self->pdf, found);
    page->width = size.width;
    page->height = size.height;
    page->dpi = size.dpi;
    page->warning = found->problem ? wf_format(&self->page_arena, "%s", found->problem) : NULL;
    if (found->has_real_text && !self->options.force)
        return take_own_text(&found->lines, &self->page_arena, page);
    if (found->has_images && !self->options.get_reader) {
        page->source = WEFT_PAGE_UNREAD;
        return WEFT_OK;
    }
    WF_TRY(recognize(self, index, page));
    if (page->warning && page->source != WEFT_PAGE_UNREAD && page->result.line_count == 0)
        return blame_page(self, index,
                          wf_fail(WEFT_ERROR_FORMAT, "the PDF is damaged (%s)", page->warning));
    return WEFT_OK;
}

weft_status weft_document_read(weft_document *self, int index, weft_page *result) {
    WF_REQUIRE(result);
    *result = (weft_page){.text = ""};
    WF_REQUIRE(self);
    WF_TRY(check_index(self, index));
    wf_arena_free(&self->page_arena);
    weft_page page = {self->numbers.items[index], self->count};
    WF_TRY(self->image.file ? recognize(self, index, &page) : read_pdf_page(self, index, &page));
    WF_TRY(wf_find_blocks(&page, &self->page_arena));
    *result = page;
    return WEFT_OK;
}
