#include "io/pdf/file.h"

#include <math.h>
#include <string.h>

#include "io/os/path.h"
#include "io/pdf/programs.h"

#define COUNT_LABEL "\nPages:"

enum {
    MOST_PAGES = 10000,
    TURN = 90
};

static wf_rectangle take_box(char **rest) {
    wf_rectangle box;
    box.left = wf_scan_number(rest);
    box.top = wf_scan_number(rest);
    box.right = wf_scan_number(rest);
    box.bottom = wf_scan_number(rest);
    return box;
}

static void measure(wf_pdf_sheet *sheet) {
    const double sides[] = {sheet->crop.right - sheet->crop.left,
                            sheet->crop.bottom - sheet->crop.top};
    sheet->width = sides[sheet->turns % 2];
    sheet->height = sides[1 - sheet->turns % 2];
}

/* Such as "Page    2 rot:   90". */
static void read_fact(char *line, wf_pdf_sheet *pages, int count) {
    const double number = wf_scan_word(&line, "Page") ? wf_scan_number(&line) : NAN;
    if (!(number >= 1 && number <= count))
        return;
    wf_pdf_sheet *page = &pages[(int)number - 1];
    if (wf_scan_word(&line, "rot:"))
        page->turns = (int)fmin(fmax(wf_scan_number(&line) / TURN, 0), 3);
    else if (wf_scan_word(&line, "CropBox:"))
        page->crop = take_box(&line);
}

static weft_status read_facts(char *printed, wf_arena *arena, wf_pdf *pdf) {
    char *rest = NULL; /* The title comes first, and may say anything. */
    for (char *at = printed; at && (at = strstr(at, COUNT_LABEL));)
        rest = at += strlen(COUNT_LABEL);
    const double count = rest ? wf_scan_number(&rest) : 0;
    if (!(count >= 1))
        return wf_fail(WEFT_ERROR_FORMAT, "the PDF is damaged: it has no pages");
    if (count > MOST_PAGES)
        return wf_fail(WEFT_ERROR_LIMIT, "the PDF has %.0f pages, and the limit is %d", count,
                       MOST_PAGES);
    pdf->count = (int)count;
    pdf->sheets = WF_NEW(arena, wf_pdf_sheet, pdf->count);
    if (!pdf->sheets)
        return wf_fail_memory();
    for (char *line; (line = wf_scan_line(&rest));)
        read_fact(line, pdf->sheets, pdf->count);
    for (int i = 0; i < pdf->count; i++)
        measure(&pdf->sheets[i]);
    return WEFT_OK;
}

weft_status wf_pdf_open(const char *path, wf_arena *arena, wf_pdf *pdf) {
    *pdf = (wf_pdf){0};
    WF_TRY(wf_path_resolve(arena, path, &pdf->path));
    wf_poppler_call call = {"pdfinfo", pdf->path, 1, MOST_PAGES, {"-box"}};
    wf_text printed = {0};
    weft_status status = wf_poppler_print(&call, &printed);
    if (status == WEFT_OK)
        status = read_facts(printed.data, arena, pdf);
    wf_text_free(&printed);
    return status;
}
