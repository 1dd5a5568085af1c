/* The *patches* of an image are the matrix that has a row for each channel and tap of a window, and
 * in it what that tap meets at each position. It never exists as a whole. */
#ifndef WF_CPU_MATH_PATCHES_H
#define WF_CPU_MATH_PATCHES_H

#include "cpu/math/parts.h"

#define wf_read_patches WF_VARIANT(wf_read_patches)

typedef struct wf_patches {
    const float *images; /* [batch, channels, the window's input] */
    int64_t batch, channels;
    wf_window window; /* its padding and its dilation may be negative; it has no groups */
} wf_patches;

wf_reader wf_read_patches; /* of at most WF_PANEL columns */

/* The place in a box of an index that counts in row-major order. */
static inline void wf_locate(int64_t index, const int64_t *extents, int64_t *place) {
    for (int axis = WF_ROW_AXIS; axis >= 0; index /= extents[axis--])
        place[axis] = index % extents[axis];
}

/* Goes `count` places on, which must not be past the end of the row. After the last is the first.
 */
static inline void wf_advance(int64_t *place, const int64_t *extents, int64_t count) {
    for (int axis = WF_ROW_AXIS; axis >= 0 && (place[axis] += count) == extents[axis]; axis--) {
        place[axis] = 0;
        count = 1;
    }
}

#endif
