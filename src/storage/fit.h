/* Choosing the scale and the codes that stand best for a group of weights. A `count` is a multiple
 * of 4. */
#ifndef WF_STORAGE_FIT_H
#define WF_STORAGE_FIT_H

#include <stdbool.h>
#include <stdint.h>

enum {
    WF_TABLE_LEVELS = 16,
    WF_LARGEST_GROUP = 32
};

/* The levels that codes stand for: the whole numbers from `lowest` to `highest`, or those of a
 * table, which rise. Code 0 is the lowest. */
typedef struct wf_levels {
    int lowest, highest;
    const int8_t *table;
} wf_levels;

/* A value is scale * level - minimum. */
typedef struct wf_fit {
    float scale, minimum;
} wf_fit;

/* The value that is farthest from zero. */
float wf_peak(const float *values, int count);

/* A fit with no minimum. Its scale may be negative, since the levels reach farther on one side. */
wf_fit wf_fit_scale(const float *values, int count, wf_levels levels);

/* A fit to the levels from 0 to `highest`. If `spans_zero`, the minimum is not negative. */
wf_fit wf_fit_range(const float *values, int count, int highest, bool spans_zero);

/* Gives each value the code of its nearest level. */
void wf_choose_codes(const float *values, int count, wf_levels levels, wf_fit fit, uint8_t *codes);

#endif
