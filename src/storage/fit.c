/* A fit tries several spacings of the levels. Each rounds the values in its own way, least squares
 * give the best scale for that rounding, and the one with the least error wins. The trials run side
 * by side, in the lanes of the vectors that every processor has. */
#include "storage/fit.h"

#include <math.h>
#include <string.h>

enum {
    LANES = 4,
    TRIALS = 2 * LANES
};

typedef float floats __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t integers __attribute__((vector_size(LANES * sizeof(int32_t))));

/* Adding this to a small float, and taking it away again, rounds it to a whole number. */
#define ROUNDER 0x1.8p23f

/* How many levels past the last one each trial puts the extreme value. */
static const float overshoots[TRIALS] = {0, -0.8f, -0.55f, -0.3f, 0.2f, 0.4f, 0.65f, 0.9f};

/* The same for a table, as shares of its first level. The negative ones try its other end. */
static const float reaches[TRIALS] = {1, 0.92f, 0.96f, 1.04f, 1.08f, -0.84f, -0.89f, -0.94f};

/* ---- Vectors ---- */

static inline floats load(const float *values) {
    floats loaded;
    memcpy(&loaded, values, sizeof loaded);
    return loaded;
}

static inline floats splat(float x) {
    return (floats){x, x, x, x};
}

static inline floats pick(integers condition, floats when_true, floats when_false) {
    return (floats)((condition & (integers)when_true) | (~condition & (integers)when_false));
}

/* Both give `b` where `a` is NaN. */
static inline floats larger(floats a, floats b) {
    return pick(a > b, a, b);
}

static inline floats smaller(floats a, floats b) {
    return pick(a < b, a, b);
}

static inline float total(floats x) {
    return x[0] + x[1] + x[2] + x[3];
}

static inline float inverse_of(float x) {
    return fabsf(x) > 0x1p-100f ? 1 / x : 0;
}

/* ---- Rounding ---- */

typedef struct extent {
    float least, most;
} extent;

static extent extent_of(const float *values, int count) {
    floats least = load(values), most = least;
    for (int i = LANES; i < count; i += LANES) {
        least = smaller(load(values + i), least);
        most = larger(load(values + i), most);
    }
    extent all = {least[0], most[0]};
    for (int lane = 1; lane < LANES; lane++)
        all = (extent){least[lane] < all.least ? least[lane] : all.least,
                       most[lane] > all.most ? most[lane] : all.most};
    return all;
}

float wf_peak(const float *values, int count) {
    extent all = extent_of(values, count);
    return all.most > -all.least ? all.most : all.least;
}

/* The levels, ready for vectors. A table is a staircase, which rises halfway between its levels. */
typedef struct rounding {
    floats lowest, highest;
    int steps;
    floats edges[WF_TABLE_LEVELS - 1], rises[WF_TABLE_LEVELS - 1];
} rounding;

static inline void prepare(rounding *to, wf_levels levels) {
    to->lowest = splat((float)levels.lowest);
    to->highest = splat((float)levels.highest);
    to->steps = levels.table ? WF_TABLE_LEVELS - 1 : 0;
    for (int k = 0; k < to->steps; k++) {
        to->edges[k] = splat((float)(levels.table[k] + levels.table[k + 1]) / 2);
        to->rises[k] = splat((float)(levels.table[k + 1] - levels.table[k]));
    }
}

static inline floats nearest_level(const rounding *to, floats x) {
    if (to->steps == 0)
        return smaller(larger(x + ROUNDER - ROUNDER, to->lowest), to->highest);
    floats level = to->lowest;
    for (int k = 0; k < to->steps; k++)
        level += pick(x > to->edges[k], to->rises[k], splat(0));
    return level;
}

static inline integers nearest_code(const rounding *to, floats x) {
    if (to->steps == 0)
        return __builtin_convertvector(nearest_level(to, x) - to->lowest, integers);
    integers code = {0};
    for (int k = 0; k < to->steps; k++)
        code -= x > to->edges[k]; /* true is -1 */
    return code;
}

void wf_choose_codes(const float *values, int count, wf_levels levels, wf_fit fit, uint8_t *codes) {
    rounding to;
    prepare(&to, levels);
    float inverse = inverse_of(fit.scale);
    for (int i = 0; i < count; i += LANES) {
        integers code = nearest_code(&to, (load(values + i) + fit.minimum) * inverse);
        for (int lane = 0; lane < LANES; lane++)
            codes[i + lane] = (uint8_t)code[lane];
    }
}

/* ---- The search ---- */

typedef enum minimum_rule {
    NO_MINIMUM,
    POSITIVE_MINIMUM,
    ANY_MINIMUM
} minimum_rule;

/* A group's values, in units of their peak so that no square overflows. All sums are weighted. */
typedef struct group {
    int count;
    float values[WF_LARGEST_GROUP], weights[WF_LARGEST_GROUP];
    float weight, sum;
} group;

/* An error in a large value harms a model more than one in a small value. */
static void weigh(group *self, const float *values, float peak) {
    floats squares = {0}, weight = {0}, sum = {0};
    float unit = inverse_of(peak);
    for (int i = 0; i < self->count; i += LANES) {
        floats x = load(values + i) * unit;
        memcpy(self->values + i, &x, sizeof x);
        squares += x * x;
    }
    float typical = sqrtf(total(squares) / (float)self->count);
    for (int i = 0; i < self->count; i += LANES) {
        floats x = load(self->values + i), importance = larger(x, -x) + typical;
        memcpy(self->weights + i, &importance, sizeof importance);
        weight += importance;
        sum += importance * x;
    }
    self->weight = total(weight);
    self->sum = total(sum);
}

/* `gain` is how much less the squared error is than that of calling every value zero. */
typedef struct outcome {
    floats scale, minimum, gain;
} outcome;

/* Each trial rounds (value - start) * its density. */
static outcome run_trials(const group *self, const rounding *to, float start, floats densities,
                          minimum_rule rule) {
    floats levels = {0}, squares = {0}, products = {0};
    for (int i = 0; i < self->count; i++) {
        floats level = nearest_level(to, (self->values[i] - start) * densities);
        floats weighted = level * self->weights[i];
        levels += weighted;
        squares += weighted * level;
        products += weighted * self->values[i];
    }
    floats scale = pick(squares > 0, products / squares, splat(0)), minimum = {0};
    if (rule != NO_MINIMUM) {
        floats mean = levels / self->weight, spread = squares - mean * levels;
        floats slope = pick(spread > 0.1f, (products - mean * self->sum) / spread, splat(0));
        floats shift = slope * mean - self->sum / self->weight;
        integers allowed = shift >= (rule == ANY_MINIMUM ? -INFINITY : 0);
        scale = pick(allowed, slope, scale);
        minimum = pick(allowed, shift, minimum);
    }
    return (outcome){scale, minimum, scale * products - minimum * self->sum};
}

static wf_fit search(const float *values, int count, wf_levels levels, minimum_rule rule) {
    extent all = extent_of(values, count);
    float peak = all.most > -all.least ? all.most : all.least;
    if (rule != NO_MINIMUM)
        peak = fabsf(peak);
    group self = {count};
    weigh(&self, values, peak);
    rounding to;
    prepare(&to, levels);
    float start = 0, reach = 1;
    if (rule != NO_MINIMUM) {
        start = (rule == POSITIVE_MINIMUM && all.least > 0 ? 0 : all.least) * inverse_of(peak);
        reach = all.most * inverse_of(peak) - start;
    }
    wf_fit best = {0};
    float most_gain = 0;
    for (int first = 0; first < TRIALS; first += LANES) {
        floats ends = rule != NO_MINIMUM ? to.highest + load(overshoots + first)
                      : levels.table     ? to.lowest * load(reaches + first)
                                         : to.lowest - load(overshoots + first);
        outcome tried = run_trials(&self, &to, start, ends * inverse_of(reach), rule);
        for (int lane = 0; lane < LANES; lane++) {
            if (tried.gain[lane] > most_gain) {
                most_gain = tried.gain[lane];
                best = (wf_fit){tried.scale[lane] * peak, tried.minimum[lane] * peak};
            }
        }
    }
    return best;
}

wf_fit wf_fit_scale(const float *values, int count, wf_levels levels) {
    return search(values, count, levels, NO_MINIMUM);
}

wf_fit wf_fit_range(const float *values, int count, int highest, bool spans_zero) {
    return search(values, count, (wf_levels){0, highest},
                  spans_zero ? POSITIVE_MINIMUM : ANY_MINIMUM);
}
