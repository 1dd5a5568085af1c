#include "io/document/tables.h"

#include <math.h>
#include <string.h>

#define MOST_PITCH 3.0 /* from one row to the next, in heights of a box */

enum {
    MOST_COLUMNS = 64,
    MOST_LONE_ROWS = 3 /* of one cell, in a run */
};

/* The stretches that the cells take, from the left. No two overlap. */
typedef struct columns {
    wf_cell items[MOST_COLUMNS];
    int count;
} columns;

/* The first column that does not end before a cell starts. */
static int column_of(const columns *self, const wf_cell *cell) {
    int at = 0;
    while (at < self->count && self->items[at].right < cell->left)
        at++;
    return at;
}

/* False if it would join two columns. */
static bool add_cell(columns *self, const wf_cell *cell) {
    const int at = column_of(self, cell);
    wf_cell *column = &self->items[at];
    if (at + 1 < self->count && column[1].left <= cell->right)
        return false;
    if (at < self->count && column->left <= cell->right) {
        column->left = fmin(column->left, cell->left);
        column->right = fmax(column->right, cell->right);
        return true;
    }
    if (self->count == MOST_COLUMNS)
        return false;
    memmove(column + 1, column, (size_t)(self->count++ - at) * sizeof *column);
    *column = *cell;
    return true;
}

/* False also if two of its cells would share a column. */
static bool add_row(columns *self, const wf_row *row) {
    for (int i = 0; i < row->cell_count; i++)
        if (!add_cell(self, &row->cells[i]) ||
            (i > 0 && column_of(self, &row->cells[i]) == column_of(self, &row->cells[i - 1])))
            return false;
    return true;
}

static bool is_below(const wf_row *above, const wf_row *row) {
    const double pitch = row->middle - above->middle;
    return pitch > 0 && pitch < MOST_PITCH * fmax(above->height, row->height);
}

static void write_row(const columns *self, const wf_row *row, wf_text *text) {
    for (int column = 0, next = 0; column < self->count; column++) {
        wf_text_printf(text, "%s", column > 0 ? "\t" : "");
        if (row->cell_count == self->count ||
            (next < row->cell_count && column_of(self, &row->cells[next]) == column))
            wf_text_printf(text, "%s", row->cells[next++].text);
    }
}

/* How many of the rows stand in the same columns; 0 if fewer than two do. */
static int fit(const wf_row *rows, int count, columns *kept) {
    columns tried = {0};
    int length = 0;
    for (int i = 0; i < count && i <= length + MOST_LONE_ROWS && rows->cell_count > 1; i++) {
        if ((i > 0 && !is_below(&rows[i - 1], &rows[i])) || !add_row(&tried, &rows[i]))
            break;
        if (rows[i].cell_count > 1) {
            *kept = tried;
            length = i + 1;
        }
    }
    return length < 2 ? 0 : length;
}

int wf_take_table(const wf_row *rows, int count, wf_text *text) {
    if (rows->cell_count < 2)
        return 0;
    columns kept = {0}, body = {0};
    int length = fit(rows, count, &kept);
    /* A header that is centred may stand beside its columns' texts, and not over them. */
    const int below = fit(rows + 1, count - 1, &body);
    if (below > 0 && below + 1 >= length && body.count == rows->cell_count &&
        is_below(rows, rows + 1)) {
        kept = body;
        length = below + 1;
    }
    for (int i = 0; i < length; i++) {
        wf_text_printf(text, "%s", i > 0 ? "\n" : "");
        write_row(&kept, &rows[i], text);
    }
    return length;
}
