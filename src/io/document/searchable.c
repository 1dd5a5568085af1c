/* qpdf's own --overlay is of no use here: it cuts a page to its TrimBox, and moves what is left to
 * the middle. So each page gets one more stream of content, and keeps all else. */
#include "io/document/searchable.h"

#include <math.h>
#include <string.h>

#include "io/os/file.h"
#include "io/pdf/image.h"

#define LONG_SIDE 842.0 /* of an image's page, in points: that of A4 */
#define SAVE_STATE "q\n"

enum {
    MOST_ANCESTORS = 256
};

/* Writes the words where the sheet shows them, and ends the stream. */
static weft_status put_content(wf_searchable *self, const weft_page *page,
                               const wf_pdf_sheet *sheet, wf_ocr_lines own, json_t *fonts,
                               wf_text *content, const char *reference) {
    const double dot = page->dpi > 0 ? WF_POINTS_AN_INCH / page->dpi : sheet->width / page->width;
    const wf_rectangle crop = sheet->crop;
    const double from_pixels[][WF_MATRIX_SIZE] = {{dot, 0, 0, -dot, crop.left, crop.bottom},
                                                  {0, dot, dot, 0, crop.left, crop.top},
                                                  {-dot, 0, 0, dot, crop.right, crop.top},
                                                  {0, -dot, -dot, 0, crop.right, crop.bottom}};
    wf_text_printf(content, "\nQ q ");
    wf_pdf_transform(content, from_pixels[sheet->turns], "cm");
    WF_TRY(wf_layer_write(&page->result, &(wf_own_text){own, dot}, &self->objects, &self->fonts,
                          fonts, content));
    wf_text_printf(content, "Q\n");
    if (content->failed)
        return wf_fail_memory();
    return wf_pdf_put_stream(&self->objects, reference, json_object(), content->data,
                             content->length);
}

/* ---- A page of an image ---- */

static weft_status put_image_page(wf_searchable *self, const wf_image_pages *image,
                                  const weft_page *page, json_t *fonts, wf_text *content) {
    wf_pdf_objects *objects = &self->objects;
    const double dot = LONG_SIDE / fmax(page->width, page->height);
    const double width = page->width * dot, height = page->height * dot;
    const char *own = wf_pdf_reserve(objects), *picture = wf_pdf_reserve(objects);
    const char *stream = wf_pdf_reserve(objects);
    wf_text_printf(content, SAVE_STATE);
    wf_pdf_transform(content, (double[]){width, 0, 0, height, 0, 0}, "cm");
    WF_TRY(wf_pdf_put_image(objects, picture, image, content));
    wf_text_printf(content, "/Scan Do");
    const wf_pdf_sheet sheet = {width, height, {0, 0, width, height}};
    WF_TRY(put_content(self, page, &sheet, (wf_ocr_lines){0}, fonts, content, stream));
    WF_TRY(wf_pdf_put(objects, own,
                      json_pack("{ss ss s[iiff] ss s{sO s{ss}}}", "/Type", "/Page", "/Parent",
                                self->tree, "/MediaBox", 0, 0, width, height, "/Contents", stream,
                                "/Resources", "/Font", fonts, "/XObject", "/Scan", picture)));
    return json_array_append_new(self->kids, json_string(own)) == 0 ? WEFT_OK : wf_fail_memory();
}

static weft_status put_catalogue(wf_searchable *self) {
    const char *root = wf_pdf_reserve(&self->objects);
    WF_TRY(wf_pdf_put(&self->objects, self->tree,
                      json_pack("{ss sO si}", "/Type", "/Pages", "/Kids", self->kids, "/Count",
                                (int)json_array_size(self->kids))));
    WF_TRY(wf_pdf_put(&self->objects, root,
                      json_pack("{ss ss}", "/Type", "/Catalog", "/Pages", self->tree)));
    return wf_pdf_put(&self->objects, "trailer",
                      json_pack("{ss si}", "/Root", root, "/Size", self->objects.last_id + 1));
}

/* ---- A page of the original ---- */

static json_t *member(const wf_pdf_objects *objects, const json_t *dictionary, const char *key) {
    return wf_pdf_resolve(objects, json_object_get(dictionary, key));
}

/* A page may have those of an ancestor. */
static json_t *resources_of(const wf_pdf_objects *objects, const json_t *node) {
    for (int depth = 0; depth < MOST_ANCESTORS; depth++, node = member(objects, node, "/Parent"))
        if (json_is_object(member(objects, node, "/Resources")))
            return member(objects, node, "/Resources");
    return NULL;
}

/* A copy of a dictionary, or an empty one for all else, with `key` set to a value that it takes
 * over. NULL with no memory. */
static json_t *with(json_t *dictionary, const char *key, json_t *value) {
    json_t *copy = json_object();
    const bool failed = json_is_object(dictionary) && json_object_update(copy, dictionary) != 0;
    if (json_object_set_new(copy, key, value) == 0 && !failed)
        return copy;
    json_decref(copy);
    return NULL;
}

static weft_status put_old_page(wf_searchable *self, wf_pdf_pages *pages, const weft_page *page,
                                json_t *fonts, wf_text *content) {
    const wf_pdf *pdf = &pages->pdf;
    int index = 0;
    while (index + 1 < pages->count && pages->numbers[index] != page->number)
        index++;
    const wf_pdf_page *found;
    WF_TRY(wf_pdf_pages_get(pages, index, &found));
    wf_pdf_objects *objects = &self->objects;
    const json_t *listed = json_array_get(objects->pages, (size_t)page->number - 1);
    const char *own = json_string_value(json_object_get(listed, "object"));
    json_t *old = member(objects, listed, "object"), *resources = resources_of(objects, old);
    if (!own || !json_is_object(old) || json_array_size(objects->pages) != (size_t)pdf->count)
        return wf_fail(WEFT_ERROR_FORMAT,
                       "the PDF is damaged: qpdf finds other pages than Poppler");
    if (!self->save_state) {
        self->save_state = wf_pdf_reserve(objects);
        WF_TRY(wf_pdf_put_stream(objects, self->save_state, json_object(), SAVE_STATE,
                                 strlen(SAVE_STATE)));
    }
    json_t *old_fonts = member(objects, resources, "/Font");
    if (json_is_object(old_fonts) && json_object_update(fonts, old_fonts) != 0)
        return wf_fail_memory();
    const char *stream = wf_pdf_reserve(objects);
    WF_TRY(put_content(self, page, &pdf->sheets[page->number - 1], found->lines, fonts, content,
                       stream));
    json_t *changed = with(old, "/Resources", with(resources, "/Font", json_incref(fonts)));
    json_t *streams = json_pack("[s]", self->save_state);
    const bool failed = json_array_extend(streams, json_object_get(listed, "contents")) != 0 ||
                        json_array_append_new(streams, json_string(stream)) != 0;
    if (json_object_set_new(changed, "/Contents", streams) == 0 && !failed)
        return wf_pdf_put(objects, own, changed);
    json_decref(changed);
    return wf_fail_memory();
}

/* ---- The whole ---- */

static weft_status start(wf_searchable *self, const char *original) {
    self->is_started = true;
    WF_TRY(wf_pdf_objects_start(&self->objects, original));
    if (original)
        return WEFT_OK;
    self->tree = wf_pdf_reserve(&self->objects);
    self->kids = json_array();
    return self->kids ? WEFT_OK : wf_fail_memory();
}

weft_status wf_searchable_add(wf_searchable *self, weft_document *document, const weft_page *page) {
    const char *original = document->image.file ? NULL : document->pdf.pdf.path;
    if (!self->is_started)
        WF_TRY(start(self, original));
    const char *first = self->objects.original;
    if (first && original ? strcmp(first, original) != 0 : first != original)
        return wf_fail(WEFT_ERROR_ARGUMENT, "a searchable PDF is made of one PDF, or of images");
    if (original && (page->source != WEFT_PAGE_RECOGNIZED || page->result.line_count == 0))
        return WEFT_OK;
    if (!original)
        WF_TRY(wf_image_pages_get(&document->image, page->number));
    json_t *fonts = json_object();
    wf_text content = {0};
    const weft_status status = original
                                   ? put_old_page(self, &document->pdf, page, fonts, &content)
                                   : put_image_page(self, &document->image, page, fonts, &content);
    wf_text_free(&content);
    json_decref(fonts);
    return status;
}

static weft_status copy(const char *path, weft_writer output) {
    weft_bytes bytes;
    WF_TRY(wf_file_map(path, &bytes));
    const weft_status status = wf_produce_bytes(output, &bytes);
    bytes.release(&bytes);
    return status;
}

weft_status wf_searchable_write(wf_searchable *self, weft_writer output) {
    if (!self->is_started)
        return wf_fail(WEFT_ERROR_ARGUMENT, "a PDF needs at least one page");
    if (!self->objects.original)
        WF_TRY(put_catalogue(self));
    else if (self->objects.written == 0)
        return copy(self->objects.original, output);
    return wf_pdf_objects_write(&self->objects, output);
}

void wf_searchable_free(wf_searchable *self) {
    json_decref(self->kids);
    wf_pdf_objects_free(&self->objects);
}
