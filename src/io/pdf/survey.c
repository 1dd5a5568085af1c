#include "io/pdf/survey.h"

#include <math.h>
#include <string.h>

#include "io/pdf/programs.h"

#define MOST_MEANINGLESS 0.2 /* of the characters of real text */
/* Parts of a page's area. One that images cover, with little text, is a scan with a stamp. */
#define SCAN_COVER 0.5
#define STAMP_COVER 0.02
#define SCAN_PART 0.05 /* an image that is smaller says nothing of a scan's resolution */

enum {
    /* Of a row of `pdfimages -list`, counted from its start, and from its end. */
    PAGE_FIELD = 0,
    WIDTH_FIELD = 3,
    HEIGHT_FIELD,
    COLOUR_FIELD,
    ENCODING_FIELD = 8,
    X_DPI_FROM_END = 4,
    Y_DPI_FROM_END = 3,
    FEWEST_FIELDS = 14,
    MOST_FIELDS = 16
};

typedef struct survey {
    const wf_pdf *pdf;
    wf_arena *arena;
    wf_pdf_page *pages;
    int count;
    wf_pdf_text texts[WF_SURVEY_PAGES];
    struct {
        double cover, dpi;
        bool has_colour;
    } images[WF_SURVEY_PAGES];
    const char *complaint;
} survey;

static double area_of(const survey *self, int index) {
    const wf_pdf_sheet *sheet = &self->pdf->sheets[self->pages[index].number - 1];
    return sheet->width * sheet->height;
}

static void note_image(survey *self, char *row) {
    char *fields[MOST_FIELDS];
    int count = 0;
    for (; count < MOST_FIELDS && *(row += strspn(row, " ")); row += strcspn(row, " "))
        fields[count++] = row;
    const double index =
        count < FEWEST_FIELDS ? NAN : wf_scan_number(&fields[PAGE_FIELD]) - self->pages->number;
    if (!(index >= 0 && index < self->count))
        return;
    const int at = (int)index;
    wf_pdf_page *page = &self->pages[at];
    const double width = wf_scan_number(&fields[WIDTH_FIELD]);
    const double height = wf_scan_number(&fields[HEIGHT_FIELD]);
    const double x_dpi = wf_scan_number(&fields[count - X_DPI_FROM_END]);
    const double y_dpi = wf_scan_number(&fields[count - Y_DPI_FROM_END]);
    page->has_images = true;
    page->has_jpegs |= wf_scan_word(&fields[ENCODING_FIELD], "jpeg");
    if (width * height > page->largest_image[0] * page->largest_image[1]) {
        page->largest_image[0] = width;
        page->largest_image[1] = height;
    }
    self->images[at].has_colour |= !wf_scan_word(&fields[COLOUR_FIELD], "gray");
    const double cover = width / fmax(x_dpi, 1) * height / fmax(y_dpi, 1) * WF_POINTS_AN_INCH *
                         WF_POINTS_AN_INCH / area_of(self, at);
    self->images[at].cover += cover;
    if (cover >= SCAN_PART)
        self->images[at].dpi = fmax(self->images[at].dpi, fmax(x_dpi, y_dpi));
}

static weft_status run(survey *self, wf_poppler_call *call, wf_text *printed) {
    call->path = self->pdf->path;
    call->first = self->pages->number;
    call->last = call->first + self->count - 1;
    WF_TRY(wf_poppler_print(call, printed));
    const char *complaint = wf_pdf_complaint(&call->end);
    if (complaint)
        self->complaint = wf_format(self->arena, "%s", complaint);
    return WEFT_OK;
}

static weft_status list_text(survey *self) {
    wf_poppler_call call = {"pdftotext", .flags = {"-tsv", "-cropbox", "-enc", "UTF-8", "-"}};
    wf_text printed = {0};
    weft_status status = run(self, &call, &printed);
    if (status == WEFT_OK)
        status = wf_pdf_text_read(printed.data, self->arena, self->texts, self->count);
    wf_text_free(&printed);
    return status;
}

static weft_status list_images(survey *self) {
    wf_poppler_call call = {"pdfimages", .flags = {"-list"}};
    wf_text printed = {0};
    weft_status status = run(self, &call, &printed);
    for (char *rest = printed.data, *row; status == WEFT_OK && (row = wf_scan_line(&rest));)
        note_image(self, row);
    wf_text_free(&printed);
    return status;
}

static bool has_meaning(const wf_pdf_text *text) {
    return text->lines.count > 0 && text->meaningless <= MOST_MEANINGLESS * text->characters;
}

static bool is_sparse(const survey *self, int index) {
    return self->texts[index].area < STAMP_COVER * area_of(self, index);
}

static weft_status look(survey *self, bool all_images) {
    WF_TRY(list_text(self));
    for (int i = 0; i < self->count; i++)
        all_images = all_images || !has_meaning(&self->texts[i]) || is_sparse(self, i);
    if (all_images)
        WF_TRY(list_images(self));
    for (int i = 0; i < self->count; i++) {
        wf_pdf_page *page = &self->pages[i];
        const bool is_scan = self->images[i].cover >= SCAN_COVER;
        page->lines = self->texts[i].lines;
        page->has_real_text = has_meaning(&self->texts[i]) && !(is_scan && is_sparse(self, i));
        page->scan_dpi = is_scan ? self->images[i].dpi : 0;
        page->is_grey_scan = is_scan && !self->images[i].has_colour;
    }
    return WEFT_OK;
}

weft_status wf_pdf_survey(const wf_pdf *pdf, bool all_images, wf_arena *arena, wf_pdf_page *pages,
                          int count) {
    survey self = {pdf, arena, pages, count};
    const weft_status status = look(&self, all_images);
    if (status == WEFT_ERROR_MEMORY || status == WEFT_ERROR_UNSUPPORTED)
        return status;
    if (count == 1) {
        pages->status = status;
        pages->problem =
            status == WEFT_OK ? self.complaint : wf_format(arena, "%s", weft_last_error());
    } else if (status != WEFT_OK || self.complaint) { /* Poppler does not say of which page */
        for (int i = 0; i < count; i++) {
            pages[i] = (wf_pdf_page){pages[i].number};
            WF_TRY(wf_pdf_survey(pdf, all_images, arena, &pages[i], 1));
        }
    }
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}
