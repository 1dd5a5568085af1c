/* Regions are found as runs of pixels, joined from row to row, so the cost follows the amount of
 * text and not the size of the page. */
#include "ocr/boxes.h"

#include <math.h>
#include <string.h>

#include "base/size.h"

enum {
    LEAST_REGION_SIDE = 3, /* in the map's pixels */
    LEAST_GROWN_SIDE = 5,
    LEAST_BOX_SIDE = 4, /* in the page's */
    NO_RUN = -1
};

typedef struct run {
    int y, first, last; /* the columns at both ends */
    int parent;         /* an earlier run of its region; itself in the region's first run */
    int next;           /* in the list of its region */
} run;

typedef WF_LIST(run) run_list;

static int skip_background(const uint8_t *row, int x, int width) {
    const uint64_t text_bits = UINT64_MAX / UINT8_MAX * WF_MAP_TEXT;
    for (uint64_t word; x + (int)sizeof word <= width; x += (int)sizeof word) {
        memcpy(&word, row + x, sizeof word);
        if (word & text_bits)
            break;
    }
    while (x < width && !(row[x] & WF_MAP_TEXT))
        x++;
    return x;
}

static weft_status add_runs(const wf_text_map *map, int y, wf_arena *arena, run_list *runs) {
    const uint8_t *row = map->pixels + (size_t)y * (size_t)map->width;
    for (int x = 0; (x = skip_background(row, x, map->width)) < map->width;) {
        int first = x;
        while (x < map->width && (row[x] & WF_MAP_TEXT))
            x++;
        if (!WF_PUSH(arena, runs, (run){y, first, x - 1, runs->count, NO_RUN}))
            return wf_fail_memory();
    }
    return WEFT_OK;
}

static int root_of(run *runs, int index) {
    while (runs[index].parent != index)
        index = runs[index].parent = runs[runs[index].parent].parent;
    return index;
}

/* Joins the runs of two rows that touch, if only by a corner. */
static void join_rows(run *runs, int upper_row, int lower_row, int end) {
    for (int upper = upper_row, lower = lower_row; upper < lower_row && lower < end;) {
        if (runs[upper].first <= runs[lower].last + 1 &&
            runs[lower].first <= runs[upper].last + 1) {
            int a = root_of(runs, upper), b = root_of(runs, lower);
            runs[wf_max(a, b)].parent = (int)wf_min(a, b);
        }
        if (runs[upper].last < runs[lower].last)
            upper++;
        else
            lower++;
    }
}

static weft_status find_regions(const wf_text_map *map, wf_arena *arena, run_list *runs) {
    for (int y = 0, upper_row = 0; y < map->height; y++) {
        int lower_row = runs->count;
        WF_TRY(add_runs(map, y, arena, runs));
        join_rows(runs->items, upper_row, lower_row, runs->count);
        upper_row = lower_row;
    }
    for (int i = 0; i < runs->count; i++) {
        run *root = &runs->items[root_of(runs->items, i)];
        if (root != &runs->items[i]) {
            runs->items[i].next = root->next;
            root->next = i;
        }
    }
    return WEFT_OK;
}

/* The columns of row `y` that a quad covers, its outline included. */
static void cover_row(const wf_quad *quad, int y, double *left, double *right) {
    *left = INFINITY;
    *right = -INFINITY;
    for (int i = 0; i < WF_CORNERS; i++) {
        wf_point a = quad->corners[i], b = quad->corners[(i + 1) % WF_CORNERS];
        double top = fmax(fmin(a.y, b.y), y - 0.5), bottom = fmin(fmax(a.y, b.y), y + 0.5);
        if (top > bottom)
            continue;
        double slope = a.y == b.y ? 0 : (b.x - a.x) / (b.y - a.y);
        double from = a.x + (top - a.y) * slope, to = a.x + (bottom - a.y) * slope;
        *left = fmin(*left, round(fmin(from, to)));
        *right = fmax(*right, round(fmax(from, to)));
    }
}

static double mean_probability(const wf_text_map *map, wf_quad quad) {
    double top = map->height - 1, bottom = 0;
    for (int i = 0; i < WF_CORNERS; i++) {
        quad.corners[i] = (wf_point){trunc(quad.corners[i].x), trunc(quad.corners[i].y)};
        top = fmin(top, quad.corners[i].y);
        bottom = fmax(bottom, quad.corners[i].y);
    }
    int64_t sum = 0, count = 0;
    for (int y = (int)fmax(top, 0); y <= (int)fmin(bottom, map->height - 1); y++) {
        const uint8_t *row = map->pixels + (size_t)y * (size_t)map->width;
        double left, right;
        cover_row(&quad, y, &left, &right);
        int first = (int)fmin(fmax(left, 0), map->width);
        int last = (int)fmax(fmin(right, map->width - 1), -1);
        for (int x = first; x <= last; x++, count++)
            sum += row[x] & WF_MAP_PROBABILITY;
    }
    return count > 0 ? (double)sum / (double)count / WF_MAP_PROBABILITY : 0;
}

/* Turns a region's rectangle into its box in the map; false if it is not text. The detector marks
 * only the core of a line, so the box is larger than the region. */
static bool grow_box(const wf_text_map *map, const weft_ocr_read_options *options, wf_quad *quad) {
    double width = wf_quad_side(quad, 0), height = wf_quad_side(quad, 1);
    if (fmin(width, height) < LEAST_REGION_SIDE ||
        mean_probability(map, *quad) < options->box_threshold)
        return false;
    *quad = wf_rectangle_grow(quad, options->unclip * width * height / (2 * (width + height)));
    return fmin(wf_quad_side(quad, 0), wf_quad_side(quad, 1)) >= LEAST_GROWN_SIDE;
}

static double rescale(double position, int from, int to) {
    return fmin(fmax(rint(position / from * to), 0), to - 1);
}

static bool scale_to_page(const wf_text_map *map, int width, int height, wf_quad *quad) {
    for (int i = 0; i < WF_CORNERS; i++)
        quad->corners[i] = (wf_point){rescale(quad->corners[i].x, map->width, width),
                                      rescale(quad->corners[i].y, map->height, height)};
    wf_quad_arrange(quad);
    return fmin(wf_quad_side(quad, 0), wf_quad_side(quad, WF_CORNERS - 1)) >= LEAST_BOX_SIDE;
}

weft_status wf_find_boxes(const wf_text_map *map, const weft_ocr_read_options *options, int width,
                          int height, wf_arena *arena, wf_quads *boxes) {
    run_list runs = {0};
    WF_TRY(find_regions(map, arena, &runs));
    wf_point *ends = WF_NEW(arena, wf_point, 2 * (size_t)runs.count);
    wf_point *hull = WF_NEW(arena, wf_point, 4 * (size_t)runs.count);
    if (!ends || !hull)
        return wf_fail_memory();
    for (int root = 0; root < runs.count; root++) {
        if (runs.items[root].parent != root)
            continue;
        int count = 0;
        for (int i = root; i != NO_RUN; i = runs.items[i].next) {
            ends[count++] = (wf_point){runs.items[i].first, runs.items[i].y};
            ends[count++] = (wf_point){runs.items[i].last, runs.items[i].y};
        }
        wf_quad quad = wf_least_rectangle(ends, count, hull);
        if (grow_box(map, options, &quad) && scale_to_page(map, width, height, &quad) &&
            !WF_PUSH(arena, boxes, quad))
            return wf_fail_memory();
    }
    return WEFT_OK;
}
