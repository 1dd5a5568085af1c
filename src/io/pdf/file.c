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

/* A page as the file has it, before its turn. There y runs upwards, so `top` is the lower edge. */
typedef struct stored_page {
    wf_rectangle crop, trim;
    int turns;
} stored_page;

static wf_rectangle take_box(char **rest) {
    wf_rectangle box;
    box.left = wf_scan_number(rest);
    box.top = wf_scan_number(rest);
    box.right = wf_scan_number(rest);
    box.bottom = wf_scan_number(rest);
    return box;
}

static wf_pdf_sheet sheet_of(const stored_page *page) {
    const wf_rectangle crop = page->crop, trim = page->trim;
    wf_pdf_sheet sheet = {crop.right - crop.left,
                          crop.bottom - crop.top,
                          {trim.left - crop.left, crop.bottom - trim.bottom, trim.right - crop.left,
                           crop.bottom - trim.top}};
    for (int i = 0; i < page->turns; i++) {
        const wf_rectangle box = sheet.trim;
        sheet = (wf_pdf_sheet){
            sheet.height,
            sheet.width,
            {sheet.height - box.bottom, box.left, sheet.height - box.top, box.right}};
    }
    return sheet;
}

/* Such as "Page    2 rot:   90". */
static void read_fact(char *line, stored_page *pages, int count) {
    const double number = wf_scan_word(&line, "Page") ? wf_scan_number(&line) : NAN;
    if (!(number >= 1 && number <= count))
        return;
    stored_page *page = &pages[(int)number - 1];
    if (wf_scan_word(&line, "rot:"))
        page->turns = (int)fmin(fmax(wf_scan_number(&line) / TURN, 0), 3);
    else if (wf_scan_word(&line, "CropBox:"))
        page->crop = take_box(&line);
    else if (wf_scan_word(&line, "TrimBox:"))
        page->trim = take_box(&line);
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
    wf_arena scratch = {0};
    stored_page *pages = WF_NEW(&scratch, stored_page, count);
    pdf->sheets = pages ? WF_NEW(arena, wf_pdf_sheet, count) : NULL;
    pdf->count = pdf->sheets ? (int)count : 0;
    for (char *line; pages && (line = wf_scan_line(&rest));)
        read_fact(line, pages, pdf->count);
    for (int i = 0; i < pdf->count; i++)
        pdf->sheets[i] = sheet_of(&pages[i]);
    wf_arena_free(&scratch);
    return pdf->sheets ? WEFT_OK : wf_fail_memory();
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
