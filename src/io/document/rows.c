#include "io/document/rows.h"

#include <math.h>
#include <string.h>

#include "base/size.h"
#include "ocr/layout/bidi.h"
#include "ocr/layout/skew.h"

/* These are in heights of a box. */
#define ROW_GAP 0.4  /* between the centres of lines in different rows */
#define CELL_GAP 0.8 /* between texts in different cells */
#define LIST_GAP 2.5 /* at most, between a list's mark and its item */

static const char *const bullets[] = {"-",      "*",      "\u2022", "\u2013",
                                      "\u25aa", "\u25cf", "\u25e6", "\u00b7"};

size_t wf_list_mark_size(const char *text) {
    const size_t size = strcspn(text, " "), digits = strspn(text, "0123456789");
    for (size_t i = 0; i < WF_COUNT(bullets); i++)
        if (size == strlen(bullets[i]) && strncmp(text, bullets[i], size) == 0)
            return size;
    return digits > 0 && digits <= 2 && size == digits + 1 && strchr(".)", text[digits]) ? size : 0;
}

static weft_status place_lines(const weft_ocr_result *result, wf_arena *arena,
                               wf_placed_line *placed) {
    wf_ocr_line *lines = WF_NEW(arena, wf_ocr_line, result->line_count);
    if (!lines)
        return wf_fail_memory();
    wf_letter_counts letters = {0};
    for (int i = 0; i < result->line_count; i++) {
        const weft_ocr_line *line = &result->lines[i];
        lines[i] = (wf_ocr_line){.turns = line->angle / WF_QUARTER_TURN,
                                 .reading = {line->text, line->score}};
        for (int corner = 0; corner < WF_CORNERS; corner++)
            lines[i].box.corners[corner] = (wf_point){line->box[corner].x, line->box[corner].y};
        wf_count_letters(line->text, &letters);
    }
    WF_TRY(wf_lines_place(lines, result->line_count, arena, placed));
    for (int i = 0; i < result->line_count && letters.leftward > letters.rightward; i++)
        placed[i].centre.x = -placed[i].centre.x;
    return WEFT_OK;
}

static wf_cell cell_of(const wf_placed_line *line) {
    const double reach = fmax(line->width / 2 - WF_BOX_MARGIN * line->height, 0);
    return (wf_cell){line->line.reading.text, line->centre.x - reach, line->centre.x + reach};
}

static bool is_in_row(const wf_row *row, const wf_placed_line *line) {
    return fabs(line->centre.y - row->middle) < ROW_GAP * fmax(line->height, row->height) &&
           line->centre.x > row->right;
}

/* The next of `cells` follows the row's own. */
static void extend_row(wf_row *row, const wf_placed_line *line, wf_arena *arena) {
    const wf_cell cell = cell_of(line);
    wf_cell *last = &row->cells[row->cell_count - 1];
    const bool is_mark =
        row->line_count == 1 && wf_list_mark_size(last->text) == strlen(last->text);
    if (cell.left - last->right < (is_mark ? LIST_GAP : CELL_GAP) * line->height)
        *last = (wf_cell){wf_format(arena, "%s %s", last->text, cell.text), last->left, cell.right};
    else
        row->cells[row->cell_count++] = cell;
    if (cell.right - cell.left > row->right - row->left) { /* a longer text is measured better */
        row->middle = line->centre.y;
        row->height = line->height;
    }
    row->right = cell.right;
    row->line_count++;
}

weft_status wf_find_rows(const weft_ocr_result *result, wf_arena *arena, wf_rows *rows) {
    wf_placed_line *lines = WF_NEW(arena, wf_placed_line, result->line_count);
    wf_cell *cells = WF_NEW(arena, wf_cell, result->line_count);
    if (!lines || !cells)
        return wf_fail_memory();
    WF_TRY(place_lines(result, arena, lines));
    for (int i = 0; i < result->line_count;) {
        cells[i] = cell_of(&lines[i]);
        wf_row row = {
            i, 1, &cells[i], 1, cells[i].left, cells[i].right, lines[i].centre.y, lines[i].height};
        for (i++; i < result->line_count && is_in_row(&row, &lines[i]); i++)
            extend_row(&row, &lines[i], arena);
        (void)WF_PUSH(arena, rows, row);
    }
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}
