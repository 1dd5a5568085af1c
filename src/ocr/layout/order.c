/* The page is cut recursively. A *gutter* is a vertical line that some neighbouring rows leave
 * free. Where it has running text on both sides, what is above those rows is read first, then one
 * side, then the other, and then what is below. What has no such gutter is read row by row, so a
 * table or a receipt keeps its rows.
 *
 * A title or a table may leave a gutter free too. They are known by the white that sets them off
 * across all the columns, which cuts the rows into *bands*. */
#include "ocr/layout/order.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "ocr/layout/bidi.h"
#include "ocr/layout/skew.h"

/* These are in heights of a box, which is about three letters wide. */
#define ROW_GAP 0.35     /* between the centres of lines in different rows */
#define SECTION_GAP 2.0  /* of white across both columns, which ends them */
#define WIDEST_SPACE 1.0 /* in a justified line */
#define SHORTEST_PROSE 6 /* a line of running text */
#define LONGEST_CELL 12  /* that a table's cells usually are */

#define FULL_LINE 0.7   /* of the width of its column's longer lines */
#define BAND_PITCH 1.3  /* of the usual pitch, from a band's last row to the next one's first */
#define PROSE_SHARE 0.6 /* of a column's lines are full, and mostly not digits */

enum {
    FEWEST_LINES = 2, /* of a column, and */
    FEWEST_IN_ALL = 5,
    MOST_TITLE_ROWS = 3,
    LONGEST_RIVER = 7,  /* rows */
    MOST_ABOVE = 16,    /* lines, that are searched for the one over another */
    MOST_GUTTERS = 1024 /* that are tried across a region */
};

typedef wf_placed_line line;

typedef struct region {
    line *lines;
    int count;
} region;

typedef struct row {
    region own;
    bool starts_band, starts_section;
    /* What it has at the gutter that is being tried. */
    bool has_lines[2], has_prose[2]; /* on the left and on the right */
    bool ends_columns;
} row;

typedef struct page {
    bool runs_leftward; /* x is then mirrored */
    double pitch;       /* from line to line of running text */
    double *values;     /* room for one of each line, as is */
    line *side;
    row *rows; /* of the region that is being cut */
    int row_count;
} page;

static double left_of(const line *self) {
    return self->centre.x - fmax(self->width / 2 - WF_BOX_MARGIN * self->height, 0);
}

static double right_of(const line *self) {
    return 2 * self->centre.x - left_of(self);
}

static bool is_long(const line *self) {
    return self->width >= SHORTEST_PROSE * self->height;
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

static bool joins_row(region level, const line *next) {
    for (int i = 0; i < level.count; i++)
        if (fabs(level.lines[i].centre.x - next->centre.x) <
                fmax(level.lines[i].width, next->width) / 2 &&
            !is_level(&level.lines[i], next))
            return false;
    return is_level(&level.lines[level.count - 1], next);
}

static region first_row(region rest) {
    region level = {rest.lines, 1};
    while (level.count < rest.count && joins_row(level, &rest.lines[level.count]))
        level.count++;
    return level;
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
        region level = first_row(rest);
        wf_letter_counts letters = letters_in(level);
        bool is_against = !self->runs_leftward && letters.leftward > 0 && letters.rightward == 0;
        sort(level, is_against ? right_first : left_first);
        rest = after(rest, level.count);
    }
}

/* ---- Bands ---- */

/* The median step from a long line down to the next. */
static double usual_pitch(region whole, double *steps) {
    int count = 0;
    for (const line *at = whole.lines; at < whole.lines + whole.count; at++)
        for (int back = 1; back <= wf_min(at - whole.lines, MOST_ABOVE); back++) {
            const line *above = at - back;
            if (right_of(at) < left_of(above) || right_of(above) < left_of(at))
                continue;
            if (is_long(above))
                steps[count++] = at->centre.y - above->centre.y;
            break;
        }
    qsort(steps, (size_t)count, sizeof *steps, wf_compare_numbers);
    return count > 0 ? steps[(count - 1) / 2] : 0;
}

static void find_rows(page *self, region rest) {
    for (self->row_count = 0; rest.count > 0; self->row_count++) {
        const line *next = rest.lines, *last = self->row_count > 0 ? next - 1 : next;
        const double step = next->centre.y - last->centre.y;
        const double gap = step - (next->height + last->height) / 2;
        const bool starts_section = gap > SECTION_GAP * fmin(next->height, last->height);
        const region own = first_row(rest);
        self->rows[self->row_count] =
            (row){own, starts_section || step > BAND_PITCH * self->pitch, starts_section};
        rest = after(rest, own.count);
    }
}

static region lines_of(const page *self, int first, int end) {
    region part = {self->rows[first].own.lines, 0};
    for (int i = first; i < end; i++)
        part.count += self->rows[i].own.count;
    return part;
}

/* Each of these gives the index of the first row after what starts at `first`. */
static int end_of_band(const page *self, int first) {
    int end = first + 1;
    while (end < self->row_count && !self->rows[end].starts_band)
        end++;
    return end;
}

/* A table's bands have no row of two columns' text, and most of their rows have several cells. */
static int end_of_table(const page *self, int first) {
    int end = first, all_spanning = 0;
    for (int next; end < self->row_count; end = next) {
        int spanning = 0;
        bool has_text = false;
        next = end_of_band(self, end);
        for (const row *at = &self->rows[end]; at < &self->rows[next]; at++) {
            has_text |= at->has_prose[0] && at->has_prose[1];
            spanning += at->has_lines[0] && at->has_lines[1];
        }
        if (has_text || 2 * spanning <= next - end)
            break;
        all_spanning += spanning;
    }
    return all_spanning >= FEWEST_LINES ? end : first;
}

/* A title is a low band on one side. */
static int end_of_title(const page *self, int first) {
    const int end = end_of_band(self, first), side = self->rows[first].has_lines[1];
    for (int i = first; i < end; i++)
        if (self->rows[i].has_lines[!side] || i - first == MOST_TITLE_ROWS)
            return first;
    return end;
}

/* Marks the rows that cannot be in columns beside a gutter. */
static void try_gutter(page *self, double gutter) {
    for (row *at = self->rows; at < self->rows + self->row_count; at++) {
        *at = (row){at->own, at->starts_band, at->starts_section};
        for (const line *each = at->own.lines; each < at->own.lines + at->own.count; each++) {
            at->has_lines[each->centre.x >= gutter] = true;
            at->has_prose[each->centre.x >= gutter] |= is_long(each);
            at->ends_columns |= left_of(each) < gutter && gutter < right_of(each);
        }
    }
    for (int first = 0, end; first < self->row_count; first = end) {
        const bool is_top =
            first == 0 || self->rows[first].starts_section || self->rows[first - 1].ends_columns;
        end = end_of_table(self, first);
        if (end == first && is_top)
            end = end_of_title(self, first);
        for (int i = first; i < end; i++)
            self->rows[i].ends_columns = true;
        if (end == first)
            end = end_of_band(self, first);
    }
}

/* ---- Columns ---- */

static bool is_mostly_digits(const char *text) {
    int balance = 0;
    for (; *text; text++)
        balance += *text >= '0' && *text <= '9' ? 2 : -1;
    return balance > 0;
}

static bool is_prose(const page *self, region side) {
    if (side.count < FEWEST_LINES)
        return false;
    for (int i = 0; i < side.count; i++)
        self->values[i] = side.lines[i].width;
    qsort(self->values, (size_t)side.count, sizeof *self->values, wf_compare_numbers);
    const double usual = self->values[side.count * 3 / 4];
    int full = 0;
    for (const line *at = side.lines; at < side.lines + side.count; at++)
        full += at->width >= FULL_LINE * usual && is_long(at) &&
                !is_mostly_digits(at->line.reading.text);
    return full >= FEWEST_LINES && full >= PROSE_SHARE * side.count;
}

/* A justified line may have been found in pieces. */
static region join_pieces(const page *self, region side) {
    sort_rows(self, side);
    region joined = {side.lines, 1};
    for (const line *next = side.lines + 1; next < side.lines + side.count; next++) {
        line *last = &joined.lines[joined.count - 1];
        if (is_level(last, next) &&
            fabs(left_of(next) - right_of(last)) < WIDEST_SPACE * last->height) {
            const double more = right_of(next) - right_of(last);
            last->centre.x += more / 2;
            last->width += more;
        } else {
            joined.lines[joined.count++] = *next;
        }
    }
    return joined;
}

static bool has_prose_beside(const page *self, region part, double gutter, bool on_left) {
    region side = {self->side, 0};
    for (const line *at = part.lines; at < part.lines + part.count; at++)
        if ((at->centre.x < gutter) == on_left)
            side.lines[side.count++] = *at;
    return side.count > 0 && (is_prose(self, side) || is_prose(self, join_pieces(self, side)));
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

/* The spaces of justified lines may fall under each other for a few rows within a paragraph. */
static bool is_river(const page *self, int first, int end, double gutter) {
    if (end - first > LONGEST_RIVER || ((first == 0 || self->rows[first].starts_band) &&
                                        (end == self->row_count || self->rows[end].starts_band)))
        return false;
    const region part = lines_of(self, first, end);
    double left = -INFINITY, right = INFINITY;
    for (const line *at = part.lines; at < part.lines + part.count; at++) {
        left = at->centre.x < gutter ? fmax(left, right_of(at)) : left;
        right = at->centre.x < gutter ? right : fmin(right, left_of(at));
    }
    return right - left < WIDEST_SPACE * part.lines->height;
}

static bool has_columns(const page *self, region part, double gutter) {
    return part.count >= FEWEST_IN_ALL && touches_column(part, gutter) &&
           has_prose_beside(self, part, gutter, true) &&
           has_prose_beside(self, part, gutter, false) && !are_cells(part);
}

/* The end of the rows from `first` on that leave the gutter free, with no wide gap between them. */
static int end_of_columns(const page *self, int first) {
    int end = first;
    while (end < self->row_count && !self->rows[end].ends_columns &&
           (end == first || !self->rows[end].starts_section))
        end++;
    return end;
}

/* The most lines that stand in columns, and their gutter; or none. */
static region find_columns(page *self, region whole, double *gutter) {
    double left = INFINITY, right = -INFINITY, heights = 0;
    for (int i = 0; i < whole.count; i++) {
        left = fmin(left, right_of(&whole.lines[i]));
        right = fmax(right, left_of(&whole.lines[i]));
        heights += whole.lines[i].height;
    }
    find_rows(self, whole);
    region best = {whole.lines, 0};
    int trials =
        (int)fmin(fmax((right - left) / (WF_BOX_MARGIN * heights / whole.count), 0), MOST_GUTTERS);
    for (int trial = 0; trial <= trials && left < right; trial++) {
        double x = left + (right - left) * (trial + 0.5) / (trials + 1);
        try_gutter(self, x);
        for (int first = 0, end; first < self->row_count; first = (int)wf_max(end, first + 1)) {
            end = end_of_columns(self, first);
            const region part = lines_of(self, first, end);
            if (part.count > best.count && has_columns(self, part, x) &&
                !is_river(self, first, end, x)) {
                best = part;
                *gutter = x;
            }
        }
    }
    return best;
}

static void sort_region(page *self, region whole) {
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
    page self = {.values = WF_NEW(arena, double, count),
                 .side = WF_NEW(arena, line, count),
                 .rows = WF_NEW(arena, row, count)};
    if (!whole.lines || !self.values || !self.side || !self.rows)
        return wf_fail_memory();
    WF_TRY(wf_lines_place(lines, count, arena, whole.lines));
    wf_letter_counts letters = letters_in(whole);
    self.runs_leftward = letters.leftward > letters.rightward;
    for (int i = 0; i < count && self.runs_leftward; i++)
        whole.lines[i].centre.x = -whole.lines[i].centre.x;
    sort(whole, top_first);
    self.pitch = usual_pitch(whole, self.values);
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
