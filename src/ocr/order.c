#include "ocr/order.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A line starts a row if its top is this far below that of the line before it: so many of the
 * page's pixels, or for large letters a share of their height. */
#define LEAST_ROW_GAP 10.0
#define ROW_GAP_IN_HEIGHTS 0.25

typedef struct placed_line {
    wf_ocr_line line;
    wf_point start; /* its top left corner, once the page is turned */
    double height;
    int row;
} placed_line;

static int usual_turns(const wf_ocr_line *lines, int count) {
    double weights[WF_CORNERS] = {0};
    for (int i = 0; i < count; i++)
        weights[lines[i].turns] += (double)strlen(lines[i].reading.text) * lines[i].reading.score;
    int best = 0;
    for (int turns = 1; turns < WF_CORNERS; turns++)
        if (weights[turns] > weights[best])
            best = turns;
    return best;
}

static int compare(double a, double b) {
    return (a > b) - (a < b);
}

static int top_first(const void *first, const void *second) {
    const placed_line *a = first, *b = second;
    int by_height = compare(a->start.y, b->start.y);
    return by_height ? by_height : compare(a->start.x, b->start.x);
}

static int row_by_row(const void *first, const void *second) {
    const placed_line *a = first, *b = second;
    int order = a->row != b->row ? a->row - b->row : compare(a->start.x, b->start.x);
    return order ? order : top_first(a, b);
}

static bool starts_row(const placed_line *line, const placed_line *before) {
    double gap = fmax(LEAST_ROW_GAP, ROW_GAP_IN_HEIGHTS * fmin(line->height, before->height));
    return line->start.y - before->start.y >= gap;
}

weft_status wf_lines_sort(wf_ocr_line *lines, int count, wf_arena *arena) {
    placed_line *placed = WF_NEW(arena, placed_line, count);
    if (!placed)
        return wf_fail_memory();
    int turns = usual_turns(lines, count);
    for (int i = 0; i < count; i++) {
        wf_point start = lines[i].box.corners[turns];
        for (int turn = 0; turn < turns; turn++)
            start = (wf_point){start.y, -start.x};
        placed[i] = (placed_line){lines[i], start, wf_quad_side(&lines[i].box, turns + 1)};
    }
    qsort(placed, (size_t)count, sizeof *placed, top_first);
    for (int i = 1; i < count; i++)
        placed[i].row = placed[i - 1].row + starts_row(&placed[i], &placed[i - 1]);
    qsort(placed, (size_t)count, sizeof *placed, row_by_row);
    for (int i = 0; i < count; i++)
        lines[i] = placed[i].line;
    return WEFT_OK;
}
