/* The boxes' own slopes give the skew roughly, and short boxes only to a degree or two. Within that
 * doubt, the skew is the angle at which the ends of the lines best fall into rows and columns. */
#include "ocr/layout/skew.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In heights of a line: how far off the end of a box may be, and how near two ends line up. */
#define DOUBT 0.2
#define REACH 0.4
#define MOST_DOUBT 0.07 /* radians */

enum {
    TRIALS = 40 /* on each side of the rough skew */
};

/* The middles of a box's left and right sides. */
typedef struct axis {
    wf_point ends[2];
    double angle, length, height;
} axis;

int wf_usual_turns(const wf_ocr_line *lines, int count) {
    double weights[WF_CORNERS] = {0};
    for (int i = 0; i < count; i++)
        weights[lines[i].turns] += (double)strlen(lines[i].reading.text) * lines[i].reading.score;
    int best = 0;
    for (int turns = 1; turns < WF_CORNERS; turns++)
        if (weights[turns] > weights[best])
            best = turns;
    return best;
}

static wf_point halfway(wf_point a, wf_point b) {
    return (wf_point){(a.x + b.x) / 2, (a.y + b.y) / 2};
}

static wf_point turned_back(wf_point point, double angle) {
    return (wf_point){point.x * cos(angle) + point.y * sin(angle),
                      point.y * cos(angle) - point.x * sin(angle)};
}

static axis axis_of(const wf_quad *box, int turns) {
    wf_point corners[WF_CORNERS];
    for (int i = 0; i < WF_CORNERS; i++) {
        corners[i] = box->corners[(i + turns) % WF_CORNERS];
        for (int turn = 0; turn < turns; turn++)
            corners[i] = (wf_point){corners[i].y, -corners[i].x};
    }
    wf_point left = halfway(corners[0], corners[3]), right = halfway(corners[1], corners[2]);
    return (axis){{left, right},
                  atan2(right.y - left.y, right.x - left.x),
                  hypot(right.x - left.x, right.y - left.y),
                  wf_quad_side(box, turns + 1)};
}

static int by_angle(const void *first, const void *second) {
    return wf_compare_numbers(&((const axis *)first)->angle, &((const axis *)second)->angle);
}

/* Sorts them, and gives the median of their slopes, each of which counts by its length. */
static double rough_skew(axis *axes, int count) {
    qsort(axes, (size_t)count, sizeof *axes, by_angle);
    double rest = 0;
    for (int i = 0; i < count; i++)
        rest += axes[i].length / 2;
    int median = 0;
    while (median + 1 < count && (rest -= axes[median].length) > 0)
        median++;
    return axes[median].angle;
}

static double crowding(double *places, int count, double reach) {
    qsort(places, (size_t)count, sizeof *places, wf_compare_numbers);
    double sum = 0;
    for (int i = 1; i < count; i++)
        sum += fmax(reach - (places[i] - places[i - 1]), 0);
    return sum;
}

/* `places` has room for both ends of each. */
static double alignment(const axis *axes, int count, double angle, double reach, double *places) {
    double sum = 0;
    for (int end = 0; end < 2; end++) {
        for (int i = 0; i < count; i++)
            places[i] = turned_back(axes[i].ends[end], angle).x;
        sum += crowding(places, count, reach);
    }
    for (int i = 0; i < 2 * count; i++)
        places[i] = turned_back(axes[i / 2].ends[i % 2], angle).y;
    return sum + crowding(places, 2 * count, reach);
}

static double find_skew(axis *axes, int count, double *places) {
    double rough = rough_skew(axes, count), lengths = 0, heights = 0;
    for (int i = 0; i < count; i++) {
        lengths += axes[i].length;
        heights += axes[i].height;
    }
    double doubt = fmin(DOUBT * heights / lengths, MOST_DOUBT), reach = REACH * heights / count;
    double skew = rough, best = alignment(axes, count, rough, reach, places);
    for (int trial = -TRIALS; trial <= TRIALS; trial++) {
        double angle = rough + doubt * trial / TRIALS;
        double score = alignment(axes, count, angle, reach, places);
        if (score > best) {
            best = score;
            skew = angle;
        }
    }
    return skew;
}

weft_status wf_lines_place(const wf_ocr_line *lines, int count, wf_arena *arena,
                           wf_placed_line *placed) {
    axis *axes = WF_NEW(arena, axis, count);
    double *places = WF_NEW(arena, double, 2 * (size_t)count);
    if (!axes || !places)
        return wf_fail_memory();
    int turns = wf_usual_turns(lines, count);
    for (int i = 0; i < count; i++)
        axes[i] = axis_of(&lines[i].box, turns);
    double skew = count > 0 ? find_skew(axes, count, places) : 0;
    for (int i = 0; i < count; i++) {
        axis own = axis_of(&lines[i].box, turns);
        placed[i] = (wf_placed_line){lines[i], turned_back(halfway(own.ends[0], own.ends[1]), skew),
                                     own.length, own.height};
    }
    return WEFT_OK;
}
