/* The ops on the rows of x [rows, n]. A row is read from the cache for each of its totals. */
#include <float.h>

#include "cpu/functions.h"
#include "cpu/kernel.h"

enum {
    LONGEST_SUM = 256 * WF_LANES /* in floats; those sums are added up in a double */
};

/* A row, and what is known of it so far. */
typedef struct row {
    const float *x, *y;
    int64_t length;
    float centre, unit, scale, slope;
} row;

/* Of the `lanes` elements from `at` on. */
typedef wf_floats term(const row *self, int64_t at, int64_t lanes);

WF_INLINE wf_floats only_first(wf_floats x, int64_t lanes, float otherwise) {
    return wf_select(wf_lane_numbers() < (int32_t)lanes, x, wf_splat(otherwise));
}

/* The terms also go to `out`, unless that is NULL. */
WF_INLINE float sum_of(term *f, row self, float *out) {
    double total = 0;
    for (int64_t at = 0; at < self.length;) {
        int64_t end = wf_min(at + LONGEST_SUM, self.length);
        wf_floats sums = {0};
        for (; at + WF_LANES <= end; at += WF_LANES) {
            wf_floats terms = f(&self, at, WF_LANES);
            sums += terms;
            if (out)
                wf_store_floats(out + at, terms);
        }
        if (at < end) {
            wf_floats terms = f(&self, at, end - at);
            sums += only_first(terms, end - at, 0);
            if (out)
                wf_store_first(out + at, terms, end - at);
        }
        total += wf_sum_lanes(sums);
        at = end;
    }
    return (float)total;
}

WF_INLINE float mean_of(term *f, row self) {
    return sum_of(f, self, NULL) / (float)self.length;
}

WF_INLINE void write_row(term *f, row self, float *out) {
    for (int64_t at = 0; at < self.length; at += WF_LANES)
        wf_store_first(out + at, f(&self, at, self.length - at), self.length - at);
}

static inline wf_floats element(const row *self, int64_t at, int64_t lanes) {
    return wf_load_first(self->x + at, lanes);
}

static inline wf_floats distance(const row *self, int64_t at, int64_t lanes) {
    return element(self, at, lanes) * self->unit - self->centre;
}

static inline wf_floats square(const row *self, int64_t at, int64_t lanes) {
    return distance(self, at, lanes) * distance(self, at, lanes);
}

static inline wf_floats scaled(const row *self, int64_t at, int64_t lanes) {
    return distance(self, at, lanes) * self->scale;
}

static inline wf_floats exponential(const row *self, int64_t at, int64_t lanes) {
    return wf_exp_floats(element(self, at, lanes) - self->centre);
}

static inline wf_floats product(const row *self, int64_t at, int64_t lanes) {
    return element(self, at, lanes) * wf_load_first(self->y + at, lanes);
}

static inline wf_floats gradient(const row *self, int64_t at, int64_t lanes) {
    wf_floats y = wf_load_first(self->y + at, lanes);
    return (element(self, at, lanes) - self->centre - y * self->slope) * self->scale;
}

/* ---- Softmax and cross-entropy ---- */

/* A row that is all -infinity must not lead to infinity - infinity. */
static float peak_of(row self) {
    wf_floats peaks = wf_splat(-FLT_MAX);
    int64_t at = 0;
    for (; at + WF_LANES <= self.length; at += WF_LANES)
        peaks = wf_greater_of(element(&self, at, WF_LANES), peaks);
    int64_t rest = self.length - at;
    return wf_greatest_lane(
        wf_greater_of(only_first(element(&self, at, rest), rest, -FLT_MAX), peaks));
}

static void softmax(row self, float *out, float normalizer[2]) {
    self.centre = peak_of(self);
    float total = sum_of(exponential, self, out);
    total = total == 0 ? 1 : total;
    write_row(scaled, (row){out, .length = self.length, .unit = 1, .scale = 1 / total}, out);
    normalizer[0] = self.centre;
    normalizer[1] = logf(total);
}

static void cross_entropy(const wf_cpu_call *call, row self, int64_t index) {
    const wf_word *targets = wf_dense_input(call, 1);
    self.centre = peak_of(self);
    float total = sum_of(exponential, self, NULL);
    total = total == 0 ? 1 : total;
    float target = self.x[wf_min(targets[index], self.length - 1)];
    const float results[] = {logf(total) + (self.centre - target), self.centre, 1 / total};
    for (int i = 0; i < (int)WF_COUNT(results); i++)
        ((float *)wf_result_buffer(call, i))[index] = results[i];
}

/* ---- Norms ---- */

/* Gives the variance, in the row's unit. The mean is summed from the first element, so that equal
 * elements are their own mean exactly. */
static float measure(row *self, bool has_mean) {
    self->centre = has_mean ? self->x[0] * self->unit : 0;
    if (has_mean)
        self->centre += mean_of(distance, *self);
    return mean_of(square, *self);
}

/* Gives 1 / deviation. A row whose squares overflow is measured again, in a unit that leaves room
 * for 2^30 of the greatest. */
static float standardize(const wf_attributes *given, row self, float *out) {
    self.unit = 1;
    float variance = measure(&self, given->centring == WF_ABOUT_MEAN) + (float)given->value;
    if (!isfinite(variance)) {
        self.unit = 0x1p-80f;
        variance = measure(&self, given->centring == WF_ABOUT_MEAN);
    }
    self.scale = 1 / sqrtf(variance);
    write_row(scaled, self, out);
    return self.scale * self.unit;
}

static void standardize_gradient(const wf_cpu_call *call, row self, int64_t index, float *out) {
    self.y = (const float *)wf_dense_input(call, 1) + index * self.length;
    self.scale = ((const float *)wf_dense_input(call, 2))[index];
    if (call->kernel->attributes.centring == WF_ABOUT_MEAN)
        self.centre = mean_of(element, self);
    self.slope = mean_of(product, self);
    write_row(gradient, self, out);
}

/* ---- The tasks, whose shares count the elements of x ---- */

static void score_rows(const wf_cpu_call *call, int64_t first, int64_t count) {
    int64_t length = call->kernel->inputs[0].shape.dims[1];
    const float *x = wf_dense_input(call, 0);
    for (int64_t at = first; at < first + count; at += length)
        cross_entropy(call, (row){x + at, .length = length}, at / length);
    wf_finish_elements(call, first / length, count / length);
}

/* A prologue leaves x where the results are to be. */
static void transform_rows(const wf_cpu_call *call, int64_t first, int64_t count) {
    const wf_cpu_kernel *kernel = call->kernel;
    int64_t length = kernel->shape.dims[1];
    float *out = (float *)wf_result_buffer(call, 0) + first;
    const float *x = (const float *)wf_read_input(call, 0, first, count, (wf_word *)out);
    for (int64_t at = 0, index = first / length; at < count; at += length, index++) {
        const row self = {x + at, .length = length};
        if (kernel->op == WF_STANDARDIZE_GRADIENT)
            standardize_gradient(call, self, index, out + at);
        else if (kernel->op == WF_SOFTMAX)
            softmax(self, out + at, (float *)wf_result_buffer(call, 1) + 2 * index);
        else
            ((float *)wf_result_buffer(call, 1))[index] =
                standardize(&kernel->attributes, self, out + at);
    }
    wf_finish_elements(call, first, count);
}

void WF_VARIANT(wf_run_rows)(wf_cpu_call *call) {
    const int64_t *dims = call->kernel->inputs[0].shape.dims;
    wf_share_out(call, call->kernel->op == WF_CROSS_ENTROPY ? score_rows : transform_rows,
                 dims[0] * dims[1], dims[1]);
}
