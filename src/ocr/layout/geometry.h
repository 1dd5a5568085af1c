/* Plane geometry for boxes. y runs downwards. */
#ifndef WF_OCR_LAYOUT_GEOMETRY_H
#define WF_OCR_LAYOUT_GEOMETRY_H

#include <stdbool.h>

enum {
    WF_CORNERS = 4
};

typedef struct wf_point {
    double x, y;
} wf_point;

/* Clockwise from the top left. */
typedef struct wf_quad {
    wf_point corners[WF_CORNERS];
} wf_quad;

/* Orders doubles for qsort. */
int wf_compare_numbers(const void *first, const void *second);

/* Whether the centre of `other` is in a convex quad. */
bool wf_quad_holds_centre(const wf_quad *quad, const wf_quad *other);

/* The length of the side that starts at a corner: 0 is the top, 1 the right side. */
double wf_quad_side(const wf_quad *quad, int corner);

/* Puts four points in that order, so that the top side slopes by at most 45 degrees. */
void wf_quad_arrange(wf_quad *quad);

/* The rectangle of least area around one or more points, which it sorts. `hull` is room for
 * twice as many. */
wf_quad wf_least_rectangle(wf_point *points, int count, wf_point *hull);

/* A rectangle grown by `distance` on every side, on the grid of whole pixels. */
wf_quad wf_rectangle_grow(const wf_quad *rectangle, double distance);

/* The perspective that takes the unit square to a quad. (s, t) goes to
 * origin + (s across + t down) / (1 + s depth.x + t depth.y). */
typedef struct wf_perspective {
    wf_point origin, across, down, depth;
} wf_perspective;

wf_perspective wf_perspective_onto(const wf_quad *quad);

#endif
