/* Writing pages in any format. Plain text is here too. */
#include <stdlib.h>

#include "io/document/formats.h"
#include "io/document/searchable.h"

struct weft_document_writer {
    weft_writer output;
    weft_document_writer_options options;
    int pages;
    bool is_over; /* it is finished, or has failed */
    wf_searchable pdf;
};

static void write_heading(wf_text *text, const wf_written_page *written) {
    if (!written->is_named)
        return;
    wf_text_printf(text, "%s==> %s", written->index > 0 ? "\n" : "", written->path);
    if (written->page->count > 1)
        wf_text_printf(text, ", page %d", written->page->number);
    wf_text_printf(text, " <==\n");
}

static void write_lines(wf_text *text, const wf_written_page *written) {
    write_heading(text, written);
    for (int i = 0; i < written->page->result.line_count; i++)
        wf_text_printf(text, "%s\n", written->page->result.lines[i].text);
}

static void write_text(wf_text *text, const wf_written_page *written) {
    write_heading(text, written);
    const bool follows = !written->is_named && written->index > 0 && written->page->block_count > 0;
    wf_text_printf(text, "%s%s", follows ? "\n" : "", written->page->text);
}

static void (*const page_writers[])(wf_text *text, const wf_written_page *written) = {
    [WEFT_DOCUMENT_LINES] = write_lines,       [WEFT_DOCUMENT_TEXT] = write_text,
    [WEFT_DOCUMENT_JSON] = wf_write_json_page, [WEFT_DOCUMENT_MARKDOWN] = wf_write_markdown_page,
    [WEFT_DOCUMENT_HOCR] = wf_write_hocr_page,
};

weft_status weft_document_writer_create(weft_writer output,
                                        const weft_document_writer_options *options,
                                        weft_document_writer **result) {
    WF_REQUIRE(result);
    *result = NULL;
    WF_REQUIRE(output.write);
    if (options && (unsigned)options->format > WEFT_DOCUMENT_PDF)
        return wf_fail(WEFT_ERROR_ARGUMENT, "weft_document_writer_create: %d is no format",
                       (int)options->format);
    weft_document_writer *self = *result = calloc(1, sizeof *self);
    if (!self)
        return wf_fail_memory();
    self->output = output;
    if (options)
        self->options = *options;
    return WEFT_OK;
}

void weft_document_writer_destroy(weft_document_writer *self) {
    if (self)
        wf_searchable_free(&self->pdf);
    free(self);
}

/* Writes a page, or with none the end. */
static weft_status write_part(weft_document_writer *self, const wf_written_page *written) {
    const bool is_hocr = self->options.format == WEFT_DOCUMENT_HOCR;
    wf_text text = {0};
    if (is_hocr && self->pages == 0)
        wf_write_hocr_start(&text);
    if (written)
        page_writers[self->options.format](&text, written);
    else if (is_hocr)
        wf_write_hocr_end(&text);
    const weft_status status =
        text.failed ? wf_fail_memory()
                    : self->output.write(wf_text_string(&text), text.length, self->output.user);
    wf_text_free(&text);
    return status;
}

static weft_status check_open(const weft_document_writer *self) {
    return self->is_over ? wf_fail(WEFT_ERROR_ARGUMENT, "the writer has finished or failed")
                         : WEFT_OK;
}

weft_status weft_document_writer_add(weft_document_writer *self, weft_document *document,
                                     const weft_page *page) {
    WF_REQUIRE(self);
    WF_REQUIRE(document);
    WF_REQUIRE(page);
    WF_TRY(check_open(self));
    if (page->number < 1 || page->number > document->count)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s has no page %d", document->path, page->number);
    const wf_written_page written = {page, document->path, self->pages, self->options.name_pages};
    const weft_status status = self->options.format == WEFT_DOCUMENT_PDF
                                   ? wf_searchable_add(&self->pdf, document, page)
                                   : write_part(self, &written);
    self->pages++;
    self->is_over = status != WEFT_OK;
    return status;
}

weft_status weft_document_writer_finish(weft_document_writer *self) {
    WF_REQUIRE(self);
    WF_TRY(check_open(self));
    self->is_over = true;
    return self->options.format == WEFT_DOCUMENT_PDF ? wf_searchable_write(&self->pdf, self->output)
                                                     : write_part(self, NULL);
}
