#include "ocr/layout/geometry.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"

#define ARC_TOLERANCE 0.25 /* how far, in pixels, a round corner's chords may stray from it */

enum {
    MOST_ARC_STEPS = 15
};

static wf_point minus(wf_point a, wf_point b) {
    return (wf_point){a.x - b.x, a.y - b.y};
}

static double cross(wf_point a, wf_point b) {
    return a.x * b.y - a.y * b.x;
}

static double dot(wf_point a, wf_point b) {
    return a.x * b.x + a.y * b.y;
}

static wf_point side_of(const wf_quad *quad, int corner) {
    return minus(quad->corners[(corner + 1) % WF_CORNERS], quad->corners[corner % WF_CORNERS]);
}

double wf_quad_side(const wf_quad *quad, int corner) {
    wf_point side = side_of(quad, corner);
    return sqrt(dot(side, side));
}

bool wf_quad_holds_centre(const wf_quad *quad, const wf_quad *other) {
    const wf_point *ends = other->corners;
    wf_point centre = {(ends[0].x + ends[2].x) / 2, (ends[0].y + ends[2].y) / 2};
    for (int i = 0; i < WF_CORNERS; i++)
        if (cross(side_of(quad, i), minus(centre, quad->corners[i])) < 0)
            return false;
    return true;
}

int wf_compare_numbers(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static int left_to_right(const void *first, const void *second) {
    const wf_point *a = first, *b = second;
    return a->x != b->x ? wf_compare_numbers(&a->x, &b->x) : wf_compare_numbers(&a->y, &b->y);
}

void wf_quad_arrange(wf_quad *quad) {
    const wf_point *p = quad->corners;
    qsort(quad->corners, WF_CORNERS, sizeof *p, left_to_right);
    int top_left = p[0].y < p[1].y ? 0 : 1, top_right = p[2].y < p[3].y ? 2 : 3;
    const wf_point ring[] = {p[top_left], p[top_right], p[top_right ^ 1], p[top_left ^ 1]};
    /* Of a tall box that leans, the two on the left are at the same end. */
    const wf_point top = minus(ring[1], ring[0]);
    const int first = fabs(top.y) <= top.x ? 0 : top.y < 0 ? 1 : WF_CORNERS - 1;
    for (int i = 0; i < WF_CORNERS; i++)
        quad->corners[i] = ring[(first + i) % WF_CORNERS];
}

/* Adds a point to a convex chain, and drops the corners past `floor` that it hides. */
static int extend_chain(wf_point *chain, int size, int floor, wf_point point) {
    while (size > floor &&
           cross(minus(chain[size - 1], chain[size - 2]), minus(point, chain[size - 2])) <= 0)
        size--;
    chain[size] = point;
    return size + 1;
}

/* Andrew's monotone chain. Gives the number of edges; the first corner is repeated at the end. */
static int convex_hull(wf_point *points, int count, wf_point *hull) {
    qsort(points, (size_t)count, sizeof *points, left_to_right);
    int size = 0;
    for (int i = 0; i < count; i++)
        size = extend_chain(hull, size, 1, points[i]);
    for (int i = count - 2, floor = size; i >= 0; i--)
        size = extend_chain(hull, size, floor, points[i]);
    return size - 1;
}

/* The rectangle around the points whose sides lie along and across `edge`. It is measured in whole
 * multiples and divided last, so that corners which lie on the grid come out exactly. */
static wf_quad rectangle_along(wf_point edge, const wf_point *points, int count) {
    wf_point low = {INFINITY, INFINITY}, high = {-INFINITY, -INFINITY};
    for (int i = 0; i < count; i++) {
        wf_point turned = {dot(edge, points[i]), cross(edge, points[i])};
        low = (wf_point){fmin(low.x, turned.x), fmin(low.y, turned.y)};
        high = (wf_point){fmax(high.x, turned.x), fmax(high.y, turned.y)};
    }
    wf_quad quad = {{low, {high.x, low.y}, high, {low.x, high.y}}};
    double scale = dot(edge, edge);
    for (int i = 0; i < WF_CORNERS; i++) {
        wf_point p = quad.corners[i];
        quad.corners[i] = (wf_point){(edge.x * p.x - edge.y * p.y) / scale,
                                     (edge.y * p.x + edge.x * p.y) / scale};
    }
    return quad;
}

static double area_of(const wf_quad *rectangle) {
    return cross(side_of(rectangle, 0), side_of(rectangle, 1));
}

/* The least rectangle has a side on an edge of the hull. */
wf_quad wf_least_rectangle(wf_point *points, int count, wf_point *hull) {
    int edges = convex_hull(points, count, hull);
    wf_quad best = rectangle_along((wf_point){1, 0}, hull, edges + 1);
    for (int i = 0; i < edges; i++) {
        wf_point edge = minus(hull[i + 1], hull[i]);
        wf_quad quad = dot(edge, edge) > 0 ? rectangle_along(edge, hull, edges) : best;
        if (area_of(&quad) < area_of(&best))
            best = quad;
    }
    wf_quad_arrange(&best);
    return best;
}

/* The models were tuned with an outline that has round corners and whole coordinates. Growing the
 * sides exactly instead would move many boxes by a pixel. */
wf_quad wf_rectangle_grow(const wf_quad *rectangle, double distance) {
    wf_quad whole = *rectangle;
    for (int i = 0; i < WF_CORNERS; i++)
        whole.corners[i] = (wf_point){trunc(whole.corners[i].x), trunc(whole.corners[i].y)};
    double step = 2 * acos(1 - ARC_TOLERANCE / fmax(distance, 1));
    step = fmax(step, WF_PI / MOST_ARC_STEPS);

    wf_point outline[WF_CORNERS * (MOST_ARC_STEPS + 1)], hull[2 * WF_COUNT(outline)];
    int count = 0;
    for (int i = 0; i < WF_CORNERS; i++) {
        wf_point before = side_of(&whole, i + WF_CORNERS - 1), after = side_of(&whole, i);
        double start = atan2(-before.x, before.y); /* outwards from the side before */
        double turn = fabs(atan2(cross(before, after), dot(before, after)));
        int steps = (int)fmax(1, round(turn / step));
        for (int k = 0; k <= steps; k++) {
            double angle = start + (k == steps ? turn : k * step);
            outline[count++] = (wf_point){round(whole.corners[i].x + distance * cos(angle)),
                                          round(whole.corners[i].y + distance * sin(angle))};
        }
    }
    return wf_least_rectangle(outline, count, hull);
}

wf_perspective wf_perspective_onto(const wf_quad *quad) {
    const wf_point *p = quad->corners;
    wf_point right = minus(p[1], p[2]), bottom = minus(p[3], p[2]);
    wf_point skew = minus(minus(p[0], p[1]), bottom); /* zero in a parallelogram */
    double area = cross(right, bottom);
    wf_point depth = {0, 0};
    if (area != 0)
        depth = (wf_point){cross(skew, bottom) / area, cross(right, skew) / area};
    wf_point across = minus(p[1], p[0]), down = minus(p[3], p[0]);
    return (wf_perspective){p[0],
                            {across.x * (1 + depth.x), across.y * (1 + depth.x)},
                            {down.x * (1 + depth.y), down.y * (1 + depth.y)},
                            depth};
}
