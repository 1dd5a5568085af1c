/* The page is cut recursively. A *gutter* is a vertical line that some neighbouring rows leave
 * free. Where it has running text on both sides, what is above those rows is read first, then one
 * side, then the other, and then what is below. What has no such gutter is read row by row, so a
 * table or a receipt keeps its rows. */
#include "ocr/layout/order.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "ocr/layout/bidi.h"
#include "ocr/layout/skew.h"

/* These are in heights of a box, which is about three letters wide. */
#define ROW_GAP 0.35     /* between the centres of lines in different rows */
#define SECTION_GAP 2.0  /* of white across both columns, which ends them */
#define SHORTEST_PROSE 6 /* a line of running text */
#define LONGEST_CELL 12  /* that a table's cells usually are */

#define FULL_LINE 0.7   /* of the width of its column's longer lines */
#define PROSE_SHARE 0.6 /* of a column's lines are full, and mostly not digits */

enum {
    FEWEST_LINES = 2, /* of a column, and */
    FEWEST_IN_ALL = 5,
    MOST_GUTTERS = 1024 /* that are tried across a region */
};

typedef wf_placed_line line;

typedef struct region {
    line *lines;
    int count;
} region;

typedef struct page {
    bool runs_leftward; /* x is then mirrored */
    double *widths;     /* room for those of all lines */
} page;

static double left_of(const line *self) {
    return self->centre.x - fmax(self->width / 2 - WF_BOX_MARGIN * self->height, 0);
}

static double right_of(const line *self) {
    return 2 * self->centre.x - left_of(self);
}

static int left_first(const void *first, const void *second) {
    const line *a = first, *b = second;
    int order = wf_compare_numbers(&a->centre.x, &b->centre.x);
    return order ? order : wf_compare_numbers(&a->centre.y, &b->centre.y);
}

static int right_first(const void *first, const void *second) {
    return -left_first(first, second);
}

static int top_first(const void *first, const void *second) {
    const line *a = first, *b = second;
    int order = wf_compare_numbers(&a->centre.y, &b->centre.y);
    return order ? order : left_first(a, b);
}

static void sort(region part, int (*compare)(const void *, const void *)) {
    qsort(part.lines, (size_t)part.count, sizeof *part.lines, compare);
}

/* ---- Rows, of lines that are sorted from the top ---- */

static bool is_level(const line *a, const line *b) {
    return fabs(a->centre.y - b->centre.y) < ROW_GAP * fmax(a->height, b->height);
}

static bool joins_row(region row, const line *next) {
    for (int i = 0; i < row.count; i++)
        if (fabs(row.lines[i].centre.x - next->centre.x) <
                fmax(row.lines[i].width, next->width) / 2 &&
            !is_level(&row.lines[i], next))
            return false;
    return is_level(&row.lines[row.count - 1], next);
}

static region first_row(region rest) {
    region row = {rest.lines, 1};
    while (row.count < rest.count && joins_row(row, &rest.lines[row.count]))
        row.count++;
    return row;
}

static region after(region whole, int count) {
    return (region){whole.lines + count, whole.count - count};
}

static wf_letter_counts letters_in(region part) {
    wf_letter_counts letters = {0};
    for (int i = 0; i < part.count; i++)
        wf_count_letters(part.lines[i].line.reading.text, &letters);
    return letters;
}

static void sort_rows(const page *self, region rest) {
    while (rest.count > 0) {
        region row = first_row(rest);
        wf_letter_counts letters = letters_in(row);
        bool is_against = !self->runs_leftward && letters.leftward > 0 && letters.rightward == 0;
        sort(row, is_against ? right_first : left_first);
        rest = after(rest, row.count);
    }
}

/* ---- Columns ---- */

static bool is_mostly_digits(const char *text) {
    int balance = 0;
    for (; *text; text++)
        balance += *text >= '0' && *text <= '9' ? 2 : -1;
    return balance > 0;
}

/* How many lines are on one side of a gutter, if they are running text; else 0. */
static int count_prose(const page *self, region part, double gutter, bool on_left) {
    int count = 0, full = 0;
    for (int i = 0; i < part.count; i++)
        if ((part.lines[i].centre.x < gutter) == on_left)
            self->widths[count++] = part.lines[i].width;
    if (count < FEWEST_LINES)
        return 0;
    qsort(self->widths, (size_t)count, sizeof *self->widths, wf_compare_numbers);
    double usual = self->widths[count * 3 / 4];
    for (const line *at = part.lines; at < part.lines + part.count; at++)
        full += (at->centre.x < gutter) == on_left && at->width >= FULL_LINE * usual &&
                at->width >= SHORTEST_PROSE * at->height &&
                !is_mostly_digits(at->line.reading.text);
    return full >= FEWEST_LINES && full >= PROSE_SHARE * count ? count : 0;
}

/* Short texts that stand in rows, and each start with a capital or a digit, are a table's. */
static bool are_cells(region part) {
    double lengths = 0;
    for (int i = 0; i < part.count; i++) {
        const line *at = &part.lines[i];
        char first = at->line.reading.text[0];
        bool starts_anew = (first >= 'A' && first <= 'Z') || (first >= '0' && first <= '9');
        if (!starts_anew ||
            !((i > 0 && is_level(at - 1, at)) || (i + 1 < part.count && is_level(at, at + 1))))
            return false;
        lengths += at->width / at->height;
    }
    return lengths < LONGEST_CELL * (double)part.count;
}

/* One that is further from the next column may run through the ragged edge of a table's, and so
 * pick a few rows out of it. */
static bool touches_column(region part, double gutter) {
    for (const line *at = part.lines; at < part.lines + part.count; at++)
        if (at->centre.x > gutter && left_of(at) < gutter + at->height)
            return true;
    return false;
}

static bool has_columns(const page *self, region part, double gutter) {
    return part.count >= FEWEST_IN_ALL && touches_column(part, gutter) &&
           count_prose(self, part, gutter, true) > 0 &&
           count_prose(self, part, gutter, false) > 0 && !are_cells(part);
}

/* The lines from the first on that leave a gutter free, with no wide gap between them. */
static region beside_gutter(region rest, double gutter) {
    region part = {rest.lines, 0};
    for (; part.count < rest.count; part.count++) {
        const line *next = &rest.lines[part.count];
        if (left_of(next) < gutter && gutter < right_of(next))
            break;
        const line *last = next - (part.count > 0);
        double gap = next->centre.y - last->centre.y - (next->height + last->height) / 2;
        if (gap > SECTION_GAP * fmin(next->height, last->height))
            break;
    }
    return part;
}

/* The most lines that stand in columns, and their gutter; or none. */
static region find_columns(const page *self, region whole, double *gutter) {
    double left = INFINITY, right = -INFINITY, heights = 0;
    for (int i = 0; i < whole.count; i++) {
        left = fmin(left, right_of(&whole.lines[i]));
        right = fmax(right, left_of(&whole.lines[i]));
        heights += whole.lines[i].height;
    }
    region best = {whole.lines, 0};
    int trials =
        (int)fmin(fmax((right - left) / (WF_BOX_MARGIN * heights / whole.count), 0), MOST_GUTTERS);
    for (int trial = 0; trial <= trials && left < right; trial++) {
        double x = left + (right - left) * (trial + 0.5) / (trials + 1);
        for (region rest = whole; rest.count > best.count;) {
            region part = beside_gutter(rest, x);
            if (part.count > best.count && has_columns(self, part, x)) {
                best = part;
                *gutter = x;
            }
            rest = after(rest, (int)wf_max(part.count, 1));
        }
    }
    return best;
}

static void sort_region(const page *self, region whole) {
    sort(whole, top_first);
    double gutter = 0;
    region columns = find_columns(self, whole, &gutter);
    if (columns.count == 0) {
        sort_rows(self, whole);
        return;
    }
    sort(columns, left_first);
    region above = {whole.lines, (int)(columns.lines - whole.lines)}, left = {columns.lines, 0};
    while (columns.lines[left.count].centre.x < gutter)
        left.count++;
    sort_region(self, above);
    sort_region(self, left);
    sort_region(self, after(columns, left.count));
    sort_region(self, after(whole, above.count + columns.count));
}

weft_status wf_lines_sort(wf_ocr_line *lines, int count, wf_arena *arena) {
    region whole = {WF_NEW(arena, line, count), count};
    page self = {.widths = WF_NEW(arena, double, count)};
    if (!whole.lines || !self.widths)
        return wf_fail_memory();
    WF_TRY(wf_lines_place(lines, count, arena, whole.lines));
    wf_letter_counts letters = letters_in(whole);
    self.runs_leftward = letters.leftward > letters.rightward;
    for (int i = 0; i < count && self.runs_leftward; i++)
        whole.lines[i].centre.x = -whole.lines[i].centre.x;
    sort_region(&self, whole);
    for (int i = 0; i < count; i++) {
        lines[i] = whole.lines[i].line;
        wf_reading *reading = &lines[i].reading;
        reading->text = wf_logical_order(reading->text, reading->glyphs, letters, arena);
        if (!reading->text)
            return wf_fail_memory();
    }
    return WEFT_OK;
}
