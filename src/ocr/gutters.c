/* A gutter shows in the image as a gap that is wider than the line's spaces, and that the rows
 * around it have at the same place, with running text beside it. */
#include "ocr/gutters.h"

#include <math.h>
#include <stdlib.h>

#include "ocr/pixels.h"

/* These are in heights of a box. */
#define NARROWEST_SPACE 0.18
#define NARROWEST_GUTTER 0.5
#define CLEARANCE 0.2      /* that all rows leave on each side of a gutter's middle */
#define SHORTEST_PROSE 6.0 /* a line of running text */
#define MARGIN 0.25        /* by which a box is wider than its text, on each side */
#define BESIDE 1.2         /* how far from the gutter a column's lines may start */
#define REACH 4.0          /* to the furthest row that counts */

#define WIDER 1.5     /* than the line's usual space */
#define FAINTEST 0.3  /* ink, as a share of the line's greatest contrast */
#define PARALLEL 0.99 /* the cosine between lines of one block */

enum {
    SAMPLES_ALONG = 16, /* in one height */
    SAMPLES_ACROSS = 10,
    FEWEST_SPACES = 3, /* that say what is usual */
    FEWEST_OTHER_ROWS = 2
};

typedef struct gap {
    double start, end; /* in pixels along its line */
} gap;

typedef struct strip {
    wf_point origin, along, down; /* the middle of its first side, and two unit vectors */
    double length, height;
    WF_LIST(gap) gaps; /* those that are wide enough */
} strip;

static wf_point between(wf_point a, wf_point b, double share) {
    return (wf_point){a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share};
}

static wf_point moved(wf_point from, wf_point way, double distance) {
    return (wf_point){from.x + way.x * distance, from.y + way.y * distance};
}

static double distance_along(wf_point way, wf_point from, wf_point to) {
    return (to.x - from.x) * way.x + (to.y - from.y) * way.y;
}

static strip strip_of(const wf_quad *box, int turns) {
    const wf_point *corners = box->corners;
    wf_point first = between(corners[turns], corners[(turns + 3) % WF_CORNERS], 0.5);
    wf_point last = between(corners[turns + 1], corners[turns + 2], 0.5);
    double length = fmax(hypot(last.x - first.x, last.y - first.y), 1);
    wf_point along = {(last.x - first.x) / length, (last.y - first.y) / length};
    return (strip){
        first, along, {-along.y, along.x}, length, fmax(wf_quad_side(box, turns + 1), 1)};
}

/* ---- The gaps of one line ---- */

/* The range of brightness across the line. It is small on paper of any colour, and along a rule. */
static double contrast_at(const weft_pixels *image, const strip *line, double distance) {
    const wf_pixel_layout format = wf_layout_of(image);
    const int middle_grey = 3 * UINT8_MAX / 2;
    wf_point centre = moved(line->origin, line->along, distance);
    int least = INT32_MAX, most = INT32_MIN;
    for (int i = 0; i < SAMPLES_ACROSS; i++) {
        double down = line->height * ((i + 1.0) / (SAMPLES_ACROSS + 1) - 0.5);
        wf_point at = moved(centre, line->down, down);
        int64_t x = wf_min(wf_max((int64_t)at.x, 0), image->width - 1);
        int64_t y = wf_min(wf_max((int64_t)at.y, 0), image->height - 1);
        const uint8_t *pixel = wf_row_of(image, (int)y) + x * format.size;
        int value = (pixel[format.red] + pixel[format.green] + pixel[format.blue] - middle_grey) *
                    (format.alpha == WF_NO_ALPHA ? UINT8_MAX : pixel[format.alpha]);
        least = (int)wf_min(least, value);
        most = (int)wf_max(most, value);
    }
    return most - least;
}

static weft_status find_gaps(const weft_pixels *image, wf_arena *arena, strip *line) {
    double step = line->height / SAMPLES_ALONG, greatest = 0;
    int count = (int)(line->length / step);
    double *samples = WF_NEW(arena, double, count), *widths = WF_NEW(arena, double, count);
    if (!samples || !widths)
        return wf_fail_memory();
    for (int i = 0; i < count; i++) {
        samples[i] = contrast_at(image, line, (i + 0.5) * step);
        greatest = fmax(greatest, samples[i]);
    }
    int spaces = 0;
    for (int i = 0, after_ink = 0; i < count; i++) {
        if (samples[i] <= FAINTEST * greatest)
            continue;
        gap found = {after_ink * step, i * step};
        double width = after_ink > 0 ? (found.end - found.start) / line->height : 0;
        if (width >= NARROWEST_SPACE)
            widths[spaces++] = width;
        if (width >= NARROWEST_GUTTER && !WF_PUSH(arena, &line->gaps, found))
            return wf_fail_memory();
        after_ink = i + 1;
    }
    qsort(widths, (size_t)spaces, sizeof *widths, wf_compare_numbers);
    double usual = spaces < FEWEST_SPACES ? 0 : widths[(spaces - 1) / 2] * line->height;
    int kept = 0;
    for (int i = 0; i < line->gaps.count; i++)
        if (line->gaps.items[i].end - line->gaps.items[i].start >= WIDER * usual)
            line->gaps.items[kept++] = line->gaps.items[i];
    line->gaps.count = kept;
    return WEFT_OK;
}

/* ---- The rows around a gap ---- */

typedef enum meeting {
    APART,
    BLOCKS,
    ENDS_BEFORE = 2,
    STARTS_AFTER = 4 /* a line that has a gap there does both */
} meeting;

/* How a line meets the gutter that would run through `place`. */
static unsigned meet(const strip *line, wf_point place) {
    double x = distance_along(line->along, line->origin, place);
    double margin = MARGIN * line->height, prose = SHORTEST_PROSE * line->height;
    if (x < margin || x > line->length - margin) {
        if (line->length < prose || fmax(-x, x - line->length) > BESIDE * line->height)
            return APART;
        return x < margin ? STARTS_AFTER : ENDS_BEFORE;
    }
    const double clearance = CLEARANCE * line->height;
    for (int i = 0; i < line->gaps.count; i++)
        if (line->gaps.items[i].start < x - clearance && x + clearance < line->gaps.items[i].end)
            return fmin(x, line->length - x) >= prose ? STARTS_AFTER | ENDS_BEFORE : APART;
    return BLOCKS;
}

/* Whether enough rows line up with `place` before one above and one below run across it. */
static bool runs_through(const strip *lines, int count, const strip *own, wf_point place) {
    double top = -REACH * own->height, bottom = -top;
    int ends = 0, starts = 0;
    for (int counting = 0; counting < 2; counting++) {
        for (const strip *line = lines; line < lines + count; line++) {
            double y = -distance_along(line->down, line->origin, place);
            if (line == own || y <= top || y >= bottom ||
                distance_along(line->along, (wf_point){0}, own->along) < PARALLEL)
                continue;
            unsigned how = meet(line, place);
            if (how == BLOCKS)
                *(y < 0 ? &top : &bottom) = y;
            ends += counting && how & ENDS_BEFORE;
            starts += counting && how & STARTS_AFTER;
        }
    }
    return wf_max(ends, starts) >= FEWEST_OTHER_ROWS;
}

static bool is_gutter(const strip *lines, int count, const strip *own, gap at) {
    const double step = own->height / SAMPLES_ALONG, clearance = CLEARANCE * own->height;
    const wf_point first = moved(own->origin, own->along, at.start + clearance);
    for (int i = 0; i * step < at.end - at.start - 2 * clearance; i++)
        if (runs_through(lines, count, own, moved(first, own->along, i * step)))
            return true;
    return false;
}

/* ---- Cutting ---- */

/* The part of a line between two shares of its length. */
static wf_ocr_line part_of(wf_ocr_line line, double from, double to) {
    const wf_quad whole = line.box;
    for (int side = 0; side < 2; side++) {
        int first = (line.turns + 3 * side) % WF_CORNERS, last = line.turns + 1 + side;
        line.box.corners[first] = between(whole.corners[first], whole.corners[last], from);
        line.box.corners[last] = between(whole.corners[first], whole.corners[last], to);
    }
    return line;
}

weft_status wf_cut_at_gutters(const weft_pixels *image, const wf_quad *places, wf_arena *arena,
                              wf_ocr_lines *lines) {
    const int count = lines->count;
    strip *strips = WF_NEW(arena, strip, count);
    if (!strips)
        return wf_fail_memory();
    for (int i = 0; i < count && count > FEWEST_OTHER_ROWS; i++) {
        strips[i] = strip_of(&places[i], lines->items[i].turns);
        if (strips[i].length > SHORTEST_PROSE * strips[i].height)
            WF_TRY(find_gaps(image, arena, &strips[i]));
    }
    for (int i = 0; i < count; i++) {
        const strip *own = &strips[i];
        const wf_ocr_line whole = lines->items[i];
        double margin = MARGIN * own->height, end = 1;
        for (int j = own->gaps.count - 1; j >= 0; j--) {
            gap at = own->gaps.items[j];
            if (!is_gutter(strips, count, own, at))
                continue;
            if (!WF_PUSH(arena, lines, part_of(whole, (at.end - margin) / own->length, end)))
                return wf_fail_memory();
            end = (at.start + margin) / own->length;
            lines->items[i] = part_of(whole, 0, end);
        }
    }
    return WEFT_OK;
}
