/* Cutting what is too long for one run of a network into equal parts that overlap. */
#ifndef WF_OCR_SPANS_H
#define WF_OCR_SPANS_H

#include "base/size.h"

/* The networks halve their input five times, so all sides are multiples of this. */
enum {
    WF_GRID = 32
};

typedef struct wf_spans {
    int count;
    int length; /* of each */
    int step;   /* from the start of one to that of the next */
} wf_spans;

/* As few and as short as cover `total`; the last may reach past it. `most` and `overlap` are
 * multiples of WF_GRID, and `most` is the larger. */
static inline wf_spans wf_spans_cover(int total, int most, int overlap) {
    if (total <= most)
        return (wf_spans){1, total, total};
    int count = (int)wf_ceil_div(total - overlap, most - overlap);
    int step = (int)wf_round_up(wf_ceil_div(total - overlap, count), WF_GRID);
    return (wf_spans){(int)wf_ceil_div(total - overlap, step), step + overlap, step};
}

#endif
