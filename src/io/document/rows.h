/* A page's lines as rows of cells, on the page as its reader holds it: upright, with no skew, and
 * mirrored if its text runs from the right. */
#ifndef WF_IO_DOCUMENT_ROWS_H
#define WF_IO_DOCUMENT_ROWS_H

#include "base/arena.h"
#include "weft/ocr.h"

/* Lines that stand level, and so near that they are one text. */
typedef struct wf_cell {
    const char *text;
    double left, right;
} wf_cell;

typedef struct wf_row {
    int first_line, line_count;
    wf_cell *cells;
    int cell_count;
    double left, right, middle, height;
} wf_row;

typedef WF_LIST(wf_row) wf_rows;

weft_status wf_find_rows(const weft_ocr_result *result, wf_arena *arena, wf_rows *rows);

/* The bytes of the bullet or number, such as "2.", that starts an item of a list; else 0. */
size_t wf_list_mark_size(const char *text);

#endif
