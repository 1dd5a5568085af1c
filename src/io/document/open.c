/* Telling a PDF from an image, and picking its pages. */
#include <stdlib.h>
#include <string.h>

#include "io/document/document.h"
#include "io/os/file.h"
#include "io/os/temporary.h"

#define PDF_MARK "%PDF-"

enum {
    MOST_BEFORE_MARK = 1024, /* bytes, which viewers allow */
    MOST_DPI = 2400
};

static bool is_pdf(wf_encoded file) {
    const size_t size = strlen(PDF_MARK);
    for (size_t i = 0; i <= MOST_BEFORE_MARK && i + size <= file.size; i++)
        if (memcmp(file.bytes + i, PDF_MARK, size) == 0)
            return !wf_is_image(file);
    return false;
}

static weft_status open_pdf(weft_document *self, const char *path) {
    WF_TRY(wf_blame_file(self->path, wf_pdf_open(path, &self->arena, &self->pdf.pdf)));
    self->count = self->pdf.pdf.count;
    return WEFT_OK;
}

/* Poppler reads a file many times, which a pipe does not allow. */
static weft_status open_copy(weft_document *self, const wf_text *contents) {
    WF_TRY(wf_temporary_folder(&self->arena, &self->copy_folder));
    self->copy = wf_path_join(&self->arena, self->copy_folder, "piped.pdf");
    if (self->arena.failed)
        return wf_fail_memory();
    weft_bytes bytes = {contents->data, contents->length};
    WF_TRY(wf_file_produce_unflushed(self->copy, wf_produce_bytes, &bytes));
    return open_pdf(self, self->copy);
}

static weft_status refuse(const weft_document *self, size_t size) {
    return wf_fail(WEFT_ERROR_FORMAT, "%s: %s", self->path,
                   size == 0 ? "the file is empty"
                             : "not a PDF, and not a PNG, JPEG, WebP, TIFF or BMP image");
}

static weft_status open_contents(weft_document *self, wf_text *contents) {
    WF_TRY(wf_file_read(self->path, WF_MOST_IMAGE_BYTES, contents));
    const wf_encoded file = {(const uint8_t *)contents->data, contents->length};
    if (is_pdf(file))
        return open_copy(self, contents);
    if (!wf_is_image(file))
        return refuse(self, file.size);
    WF_TRY(wf_image_file_adopt(self->path, contents, &self->image.file));
    self->count = weft_image_file_pages(self->image.file);
    return WEFT_OK;
}

static weft_status open_file(weft_document *self) {
    if (wf_path_describe(self->path).kind == WF_PATH_FILE) {
        weft_bytes bytes;
        WF_TRY(wf_file_map(self->path, &bytes));
        const bool found = is_pdf((wf_encoded){bytes.data, bytes.size});
        bytes.release(&bytes);
        if (found)
            return open_pdf(self, self->path);
    }
    wf_text contents = {0};
    const weft_status status = open_contents(self, &contents);
    wf_text_free(&contents);
    return status;
}

/* Moves past blanks and a page's number; gives `otherwise` if there is none. */
static int take_page(const char **text, int otherwise) {
    *text += strspn(*text, " ");
    if (**text < '0' || **text > '9')
        return otherwise;
    char *end;
    const int number = (int)wf_min(strtoll(*text, &end, 10), INT32_MAX);
    *text = end + strspn(end, " ");
    return number;
}

/* Marks the pages that ranges such as "1-3,7,10-" name, of the first `count`. */
static weft_status mark_ranges(const char *ranges, bool *marks, int count) {
    for (const char *rest = ranges;; rest++) {
        int first = take_page(&rest, -1), last = first;
        if (*rest == '-') {
            rest++;
            last = take_page(&rest, first < 0 ? -1 : INT32_MAX);
            first = first < 0 ? 1 : first;
        }
        if (first < 1 || last < first || (*rest != ',' && *rest != '\0'))
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "pages count from 1 and are picked as in 1-3,7,10-, not \"%s\"", ranges);
        for (int number = first; number <= last && number <= count; number++)
            marks[number - 1] = true;
        if (*rest == '\0')
            return WEFT_OK;
    }
}

weft_status weft_document_check_options(const weft_document_options *options) {
    WF_REQUIRE(options);
    if (options->dpi < 0 || options->dpi > MOST_DPI)
        return wf_fail(WEFT_ERROR_ARGUMENT, "dpi is %d, not from 1 to %d", options->dpi, MOST_DPI);
    return options->pages ? mark_ranges(options->pages, NULL, 0) : WEFT_OK;
}

static weft_status pick_pages(weft_document *self, const char *ranges) {
    bool *marks = WF_NEW(&self->arena, bool, self->count);
    if (!marks)
        return wf_fail_memory();
    WF_TRY(mark_ranges(ranges, marks, self->count));
    for (int i = 0; i < self->count; i++)
        if (marks[i] && !WF_PUSH(&self->arena, &self->numbers, i + 1))
            return wf_fail_memory();
    if (self->numbers.count == 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s ends at page %d, so it has none of %s", self->path,
                       self->count, ranges);
    self->pdf.numbers = self->numbers.items;
    self->pdf.count = self->numbers.count;
    return WEFT_OK;
}

static weft_status set_up(weft_document *self, const char *path) {
    WF_TRY(weft_document_check_options(&self->options));
    self->path = wf_format(&self->arena, "%s", path);
    if (self->arena.failed)
        return wf_fail_memory();
    self->pdf.dpi = self->options.dpi;
    self->pdf.force = self->options.force;
    WF_TRY(open_file(self));
    return pick_pages(self, self->options.pages ? self->options.pages : "1-");
}

weft_status weft_document_open(const char *path, const weft_document_options *options,
                               weft_document **result) {
    WF_REQUIRE(result);
    *result = NULL;
    WF_REQUIRE(path);
    weft_document *self = calloc(1, sizeof *self);
    if (!self)
        return wf_fail_memory();
    if (options)
        self->options = *options;
    const weft_status status = set_up(self, path);
    if (status == WEFT_OK)
        *result = self;
    else
        weft_document_close(self);
    return status;
}

void weft_document_close(weft_document *self) {
    if (!self)
        return;
    wf_image_pages_free(&self->image);
    wf_pdf_pages_free(&self->pdf);
    if (self->copy)
        (void)wf_file_remove(self->copy);
    if (self->copy_folder)
        wf_folder_remove_if_empty(self->copy_folder);
    wf_arena_free(&self->page_arena);
    wf_arena_free(&self->arena);
    free(self);
}

int weft_document_pages(const weft_document *self) {
    return self ? self->numbers.count : 0;
}
